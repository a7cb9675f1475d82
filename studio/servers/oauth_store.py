"""Stores what the SDK's OAuth client keeps for one person and one server, encrypted."""

from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from mcp.client.oauth import StoredTokens, StoreKey

from studio.accounts.models import User
from studio.core.database import in_thread
from studio.servers.links import note_linked_servers
from studio.servers.models import Link, OAuthRecord, link_id


@dataclass(frozen=True)
class Store:
    server_id: int
    owner_id: int

    @property
    def _link_id(self) -> str:
        return link_id(self.server_id, self.owner_id)

    def _read(self, key: StoreKey) -> str | None:
        value: str | None
        if key.kind == "tokens":
            link = Link.objects.filter(pk=self._link_id).first()
            value = link.secret.get("grant") if link else None
        else:
            records = OAuthRecord.objects.exclude(expires_at__lte=timezone.now())
            record = records.filter(pk=f"{self._link_id}/{key}").first()
            value = record.value if record else None
        return value

    def _write_grant(self, value: str | None) -> None:
        if value is None:
            Link.objects.filter(pk=self._link_id).delete()
        else:
            works = StoredTokens.model_validate_json(value).status.state == "authorized"
            held = {"secret": {"grant": value}, "works": works}
            Link.objects.update_or_create(
                pk=self._link_id, server_id=self.server_id, owner_id=self.owner_id, defaults=held
            )
        note_linked_servers(self.owner_id)

    @transaction.atomic
    def _replace(
        self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None
    ) -> bool:
        # The lock also keeps a grant from being stored just after its owner is deactivated.
        if not User.objects.select_for_update(no_key=True).get(pk=self.owner_id).is_active:
            raise PermissionError("The person is deactivated.")
        if self._read(key) != expected:
            return False
        if key.kind == "tokens":
            self._write_grant(value)
            return True
        OAuthRecord.objects.filter(pk=f"{self._link_id}/{key}").delete()
        if value is not None:
            OAuthRecord.objects.create(
                id=f"{self._link_id}/{key}",
                server_id=self.server_id,
                owner_id=self.owner_id,
                value=value,
                expires_at=None if ttl is None else timezone.now() + timedelta(seconds=ttl),
            )
        return True

    async def get(self, key: StoreKey, /) -> str | None:
        return await in_thread(lambda: self._read(key))

    async def compare_and_set(
        self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        return await in_thread(lambda: self._replace(key, expected, value, ttl))
