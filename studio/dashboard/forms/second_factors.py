"""django-allauth's second-factor forms, made to survive a reload and a second tab."""

from typing import Any

from allauth.core import context
from allauth.mfa.models import Authenticator
from allauth.mfa.recovery_codes.forms import GenerateRecoveryCodesForm
from allauth.mfa.totp.forms import ActivateTOTPForm, DeactivateTOTPForm
from allauth.mfa.totp.internal.auth import SECRET_SESSION_KEY, get_totp_secret
from allauth.mfa.webauthn.forms import EditWebAuthnForm

from studio.dashboard.forms.edits import EditForm
from studio.dashboard.forms.shown import ShownForm


class ActivateAppForm(ActivateTOTPForm):
    """Sets up an authenticator app. A reload keeps the secret, which an app may have scanned."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        secret = get_totp_secret()
        super().__init__(*args, **kwargs)
        self.secret = context.request.session[SECRET_SESSION_KEY] = secret


class RemoveAppForm(ShownForm, DeactivateTOTPForm):
    outdated = "You have set up another app since you opened this page. It has not been removed."

    def shows(self) -> object:
        return self.authenticator.pk


class NewRecoveryCodesForm(ShownForm, GenerateRecoveryCodesForm):
    outdated = "You have made new codes since you opened this page. They have not been replaced."

    def shows(self) -> object:
        codes = Authenticator.objects.filter(user=self.user, type=Authenticator.Type.RECOVERY_CODES)
        return list(codes.values_list("pk"))


class RenamePasskeyForm(EditForm, EditWebAuthnForm):
    pass
