"""Django's settings. Whatever an operator may change is read in `environment`."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext

from studio.settings import environment as env
from studio.settings.origins import LOOPBACK_HOSTS, host_name, origin_of

django_stubs_ext.monkeypatch()
env.accept_plain_socks_proxies()

DATA_DIR = env.data_dir()
SECRET_KEY = env.secret_key(DATA_DIR)
CONFIGURED_URL = env.public_url()
PUBLIC_URL = CONFIGURED_URL or env.last_listened_url(DATA_DIR)
CA_FILE = env.ca_file("STUDIO_CA_FILE")
REDIS_URL = env.redis_url(CA_FILE)
METRICS_TOKEN = env.text("STUDIO_METRICS_TOKEN")
RATE_LIMIT = env.number("STUDIO_RATE_LIMIT", 600)
ALLOWED_ORIGINS = env.origins("STUDIO_ALLOWED_ORIGINS", "https://claude.ai,https://chatgpt.com")
TRUSTED_PROXIES = env.networks("STUDIO_TRUSTED_PROXIES")
REDIRECT_SCHEMES = env.redirect_schemes()
MAX_OUTPUT_BYTES = env.number("STUDIO_MAX_OUTPUT_MB", 1024) * 2**20
# Named here, since the registry lies below the tools that it holds.
TOOL_PROVIDERS = ("studio.builtin.tool_list.provide", "studio.servers.tool_list.provide")
MAX_PROGRAMS = env.number("STUDIO_MAX_PROGRAMS", 32)
ENGINE_CHECK_SECONDS = env.number("STUDIO_ENGINE_CHECK_SECONDS", 30, lowest=0)
VOICES_DIR = Path(env.text("STUDIO_VOICES_DIR") or DATA_DIR / "voices")
WORK_DIR = env.folder(DATA_DIR / "work")
QUEUE_DIR = env.folder(DATA_DIR / "queue")

# A wheel carries templates and static files inside the package, a checkout beside it.
_package = Path(__file__).resolve().parent.parent
_assets = _package if (_package / "templates").is_dir() else _package.parent

DEBUG = False
ROOT_URLCONF = "studio.urls"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
USE_I18N = False

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "django_htmx",
    "heroicons",
    "oauth2_provider",
    "studio.accounts",
    "studio.activity",
    "studio.notifications",
    "studio.credentials",
    "studio.ledger",
    "studio.generations",
    "studio.approvals",
    "studio.oauth",
    "studio.servers",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "corsheaders.middleware.CorsMiddleware",
    "studio.dashboard.submit_once.submit_once",
    "csp.middleware.CSPMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "studio.dashboard.times.viewer_time_zone",
    "studio.dashboard.middleware.page_defaults",
    "allauth.account.middleware.AccountMiddleware",
    "studio.dashboard.middleware.SignInRequired",
]

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": [
                "django.contrib.humanize.templatetags.humanize",
                "django.templatetags.static",
                "heroicons.templatetags.heroicons",
                "studio.dashboard.tags",
            ],
        },
    }
]
FORM_RENDERER = "studio.dashboard.forms.base.Renderer"
# A form has a checkbox for each tool.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000

STATIC_URL = "/static/"
STATICFILES_DIRS = [_assets / "static"]
WHITENOISE_USE_FINDERS = True

DATABASES = {"default": env.database(DATA_DIR)}
STORAGES = {
    "default": env.storage(DATA_DIR),
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
# Sign-in throttles live here, so every process must see the same cache.
CACHES: dict[str, Any] = {
    "default": {"BACKEND": "django.core.cache.backends.redis.RedisCache", "LOCATION": REDIS_URL}
    if REDIS_URL
    else {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "cache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}

# Transport security follows from the one public URL.
_https = PUBLIC_URL.startswith("https://")
ALLOWED_HOSTS = [host_name(urlsplit(PUBLIC_URL).netloc), *LOOPBACK_HOSTS]
CSRF_FAILURE_VIEW = "studio.dashboard.detours.csrf_failure"
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = _https
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if _https else 0
# HSTS for subdomains and preloading bind hosts that are not ours to decide for.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
# Cookies ignore ports, and other Django apps on this host use the default names.
SESSION_COOKIE_NAME = "studio_session"
CSRF_COOKIE_NAME = "studio_csrf"
SESSION_ENGINE = "studio.accounts.sessions"
MESSAGE_STORAGE = "studio.dashboard.flash.MessageCookie"

CORS_URLS_REGEX = r"^/(\.well-known/.*|token/?|register/?|revoke/?)$"
CORS_ALLOW_ALL_ORIGINS = True
CORS_ALLOW_HEADERS = ["accept", "authorization", "content-type", "mcp-protocol-version"]
CORS_EXPOSE_HEADERS = ["www-authenticate", "retry-after"]

_mail = env.mail()
MAIL_ENABLED = bool(_mail)
globals().update(_mail)
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = env.text("STUDIO_EMAIL_FROM") or f"studio@{ALLOWED_HOSTS[0]}"

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {
        "NAME": "django.contrib.auth.password_validation.MinimumLengthValidator",
        "OPTIONS": {"min_length": 10},
    },
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
]
LOGIN_URL = ACCOUNT_LOGOUT_REDIRECT_URL = "account_login"
LOGIN_REDIRECT_URL = "overview"
ACCOUNT_ADAPTER = "studio.dashboard.signin.AccountAdapter"
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_EMAIL_UNKNOWN_ACCOUNTS = False
ACCOUNT_EMAIL_SUBJECT_PREFIX = "[Scope Studio] "
# Of the links that admins hand out. A reset by mail uses a short-lived code instead.
PASSWORD_RESET_TIMEOUT = 7 * 24 * 3600
ACCOUNT_PASSWORD_RESET_BY_CODE_ENABLED = True
ACCOUNT_LOGIN_ON_PASSWORD_RESET = True
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_REAUTHENTICATION_METHODS = ["password", "mfa"]
ACCOUNT_REAUTHENTICATION_TIMEOUT = 15 * 60
MFA_ADAPTER = "studio.dashboard.signin.MFAAdapter"
MFA_FORMS = {
    "activate_totp": "studio.dashboard.forms.second_factors.ActivateAppForm",
    "deactivate_totp": "studio.dashboard.forms.second_factors.RemoveAppForm",
    "generate_recovery_codes": "studio.dashboard.forms.second_factors.NewRecoveryCodesForm",
    "edit_webauthn": "studio.dashboard.forms.second_factors.RenamePasskeyForm",
}
MFA_SUPPORTED_TYPES = ["totp", "webauthn", "recovery_codes"]
MFA_PASSKEY_LOGIN_ENABLED = True
MFA_TOTP_ISSUER = "Scope Studio"
MFA_TOTP_TOLERANCE = 1
SOCIALACCOUNT_ADAPTER = "studio.dashboard.single_sign_on.SingleSignOnAdapter"
SOCIALACCOUNT_EMAIL_AUTHENTICATION = SOCIALACCOUNT_EMAIL_AUTHENTICATION_AUTO_CONNECT = True
OIDC_TRUSTED_DOMAINS = env.domains("STUDIO_OIDC_TRUSTED_DOMAINS")
OIDC_ADMIT_DOMAINS = env.domains("STUDIO_OIDC_ADMIT_DOMAINS")
OIDC_GROUPS_CLAIM = env.text("STUDIO_OIDC_GROUPS_CLAIM")
_identity_providers = env.identity_providers()
if _identity_providers:
    # Only then, since it loads an HTTP client into every process.
    INSTALLED_APPS.append("allauth.socialaccount.providers.openid_connect")
SOCIALACCOUNT_PROVIDERS = {
    "openid_connect": {"OAUTH_PKCE_ENABLED": True, "APPS": _identity_providers}
}

# Browsers hold the redirect after a form to form-action too, and an identity provider may sign
# people in on another host than its issuer's.
_sign_in_targets = [
    target
    for provider in _identity_providers
    for target in ("https:", origin_of(provider["settings"]["server_url"]))
]
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "img-src": ["'self'", "data:"],
        "object-src": ["'none'"],
        "base-uri": ["'none'"],
        "frame-ancestors": ["'none'"],
        "form-action": ["'self'", *_sign_in_targets],
    }
}

OAUTH2_PROVIDER_APPLICATION_MODEL = "oauth.Client"
OAUTH2_PROVIDER_GRANT_MODEL = "oauth.Grant"
OAUTH2_PROVIDER_ACCESS_TOKEN_MODEL = "oauth.AccessToken"  # noqa: S105
OAUTH2_PROVIDER_REFRESH_TOKEN_MODEL = "oauth.RefreshToken"  # noqa: S105
OAUTH2_PROVIDER_ID_TOKEN_MODEL = "oauth.IDToken"  # noqa: S105
OAUTH2_PROVIDER = {
    "OAUTH2_SERVER_CLASS": "oauthlib.oauth2.WebApplicationServer",
    "OAUTH2_VALIDATOR_CLASS": "studio.oauth.validator.Validator",
    "CIMD_METADATA_FETCHER": "studio.oauth.documents.Fetcher",
    "ACCESS_TOKEN_GENERATOR": "studio.oauth.tokens.new_access_token",
    "REFRESH_TOKEN_GENERATOR": "studio.oauth.tokens.new_refresh_token",
    "ACCESS_TOKEN_EXPIRE_SECONDS": 3600,
    "REFRESH_TOKEN_EXPIRE_SECONDS": 30 * 24 * 3600,
    "AUTHORIZATION_CODE_EXPIRE_SECONDS": 300,
    "REFRESH_TOKEN_REUSE_PROTECTION": True,
    "ALLOW_LOCALHOST_LOOPBACK": True,
    # `studio.oauth.redirects` admits loopback http and private schemes beside these.
    "ALLOWED_REDIRECT_URI_SCHEMES": ["https"],
    "COMPLIANT_BCP_RFC9700_ACCESS_TOKEN_TRANSPORT": True,
    "COMPLIANT_BCP_RFC9700_AUTHZ_RESPONSE_ISS": True,
    "COMPLIANT_BCP_RFC9700_IMPLICIT_GRANT": True,
    "COMPLIANT_BCP_RFC9700_PASSWORD_GRANT": True,
    "COMPLIANT_BCP_RFC9700_PKCE_METHOD": True,
    "COMPLIANT_BCP_RFC9700_TOKEN_STORAGE": True,
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "line": {
            "()": "studio.core.logs.Formatter",
            "as_json": env.choice("STUDIO_LOG_FORMAT", "text", "json") == "json",
        }
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "line"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},
        "studio": {"level": "INFO"},
    },
}
