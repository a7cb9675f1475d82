"""Credits: an append-only ledger of grants, holds, spends and refunds."""
