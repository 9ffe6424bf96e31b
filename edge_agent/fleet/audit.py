"""The audit log. Nothing in the product deletes an entry, and only an erasure changes one."""

import re
import secrets
import time
import unicodedata
from collections.abc import Collection
from typing import Any

from sqlalchemy import Connection, Select, select

from edge_agent.fleet.roles import Identity
from edge_agent.fleet.schema import audit_log, now
from edge_agent.protocol.privacy import same_name

ERASED = "(erased)"


def audit(connection: Connection, who: Identity, action: str, subject: str, **detail: Any) -> None:
    """Call this in the transaction that does the thing, and before handing out an export."""
    entry = {"id": f"{time.time_ns():016x}{secrets.token_hex(3)}", "time": now(), "action": action, "subject": subject}
    given = {name: value for name, value in detail.items() if value is not None}
    connection.execute(audit_log.insert().values(**entry, user=who.name, token=who.token_id, detail=given))


def without_name(text: str, name: str) -> str:
    """Wherever the whole name stands as words of its own, in any letter case."""
    words = r"\s+".join(map(re.escape, unicodedata.normalize("NFKC", name).split()))
    changed, count = re.subn(rf"(?i)(?<!\w){words}(?!\w)", ERASED, unicodedata.normalize("NFKC", text))
    return changed if count else text


def erase_from_log(connection: Connection, name: str, token_ids: Collection[str]) -> None:
    """Takes out a driver's name, and leaves what was done, when, and with which token."""
    connection.execute(audit_log.update().where(audit_log.c.token.in_(token_ids)).values(user=ERASED))
    naming = ("export.driver", "token.create", "token.revoke", "request.delete", "video.request")
    for entry in connection.execute(select(audit_log).where(audit_log.c.action.in_(naming))).all():
        subject, detail = entry.subject, dict(entry.detail)
        if (entry.action == "export.driver" and same_name(subject) == same_name(name)) or detail.get("id") in token_ids:
            subject = ERASED
        if same_name(detail.get("owner", "")) == same_name(name):
            detail["owner"] = ERASED
        if "reason" in detail:
            detail["reason"] = without_name(detail["reason"], name)
        if (subject, detail) != (entry.subject, entry.detail):
            connection.execute(audit_log.update().filter_by(id=entry.id).values(subject=subject, detail=detail))


def entries(action: str | None, user: str | None, since: float | None) -> Select[Any]:
    query = select(audit_log).where(audit_log.c.action.startswith(action or "", autoescape=True))
    if user is not None:
        query = query.filter_by(user=user)
    return query if since is None else query.where(audit_log.c.time >= since)
