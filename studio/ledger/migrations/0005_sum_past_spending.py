from collections import Counter
from datetime import UTC
from typing import Any

from django.db import migrations
from django.db.models import Sum
from django.db.models.functions import TruncDate


def sum_past_spending(apps: Any, _: object) -> None:
    """Fills the totals from the entries that there are. Nobody was in a team."""
    spends = apps.get_model("ledger", "Entry").objects.filter(kind="spend", amount__gt=0)
    by_day = spends.values_list(TruncDate("at", tzinfo=UTC), "account_id", "spender", "note")
    totals: Counter[tuple[Any, ...]] = Counter()
    for day, owner_id, spender, note, credits in by_day.annotate(Sum("amount")).iterator():
        for period, start in (("day", day), ("month", day.replace(day=1))):
            totals["team", period, start, 0, ""] += credits
            totals["person", period, start, owner_id, ""] += credits
            totals["credential", period, start, owner_id, spender] += credits
            totals["item", period, start, 0, note] += credits
            totals["own item", period, start, owner_id, note] += credits
    total, columns = (
        apps.get_model("ledger", "SpendTotal"),
        ("split", "period", "start", "owner_id", "key"),
    )
    rows = (
        total(team_id=0, credits=n, **dict(zip(columns, key, strict=True)))
        for key, n in totals.items()
    )
    total.objects.bulk_create(rows, batch_size=1000)


class Migration(migrations.Migration):
    dependencies = [("ledger", "0004_teams")]

    operations = [migrations.RunPython(sum_past_spending, migrations.RunPython.noop)]
