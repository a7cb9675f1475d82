"""An OpenID Connect provider on loopback that signs in whoever a test names."""

import time
from urllib.parse import urlencode

import jwt

from tests.support.loopback import StandIn

_KEY = jwt.PyJWK({"kty": "oct", "alg": "HS256", "k": "A" * 43})


class IdentityProvider(StandIn):
    """Puts `claims` in the ID token, and in userinfo too unless `userinfo` is set."""

    claims = None
    userinfo = None

    def answer(self, seen, reply):
        if seen.path.endswith("openid-configuration"):
            names = ("authorization_endpoint", "token_endpoint", "userinfo_endpoint", "jwks_uri")
            reply.send({"issuer": self.url, **{name: f"{self.url}/{name}" for name in names}})
        elif seen.path == "/authorization_endpoint":
            back = urlencode({"code": "a-code", "state": seen.query["state"]})
            reply.send(b"", 302, {"Location": f"{seen.query['redirect_uri']}?{back}"})
        elif seen.path == "/token_endpoint":
            claims = {"iss": self.url, "aud": "studio", "exp": int(time.time()) + 60, **self.claims}
            id_token = jwt.encode(claims, _KEY)
            reply.send({"access_token": "a-token", "token_type": "Bearer", "id_token": id_token})
        else:
            reply.send(self.userinfo or self.claims)
