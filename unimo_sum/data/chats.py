"""A conversation in a cell, as data for chat models has it: the user's turn is the source, the answer its summary."""

from typing import Any

CHATS = {"messages", "conversations", "conversation"}  # columns
USER, ASSISTANT = ("user", "human"), ("assistant", "gpt")


def role_of(turn: dict[str, Any]) -> str:
    return str(turn.get("role", turn.get("from"))).strip().lower()


def is_chat(value: Any) -> bool:
    turns = value if isinstance(value, list) else []
    return any(isinstance(turn, dict) and role_of(turn) in USER + ASSISTANT for turn in turns)


def first_exchange(turns: list[Any]) -> tuple[Any, Any]:
    """What the user first said and the answer to it, each None if there is none. Later turns only revise."""
    asked = None
    for turn in (turn for turn in turns if isinstance(turn, dict)):
        role, said = role_of(turn), turn.get("content", turn.get("value"))
        if isinstance(said, list):  # parts, of which pictures have no text
            said = " ".join(str(part.get("text") or "") if isinstance(part, dict) else str(part) for part in said)
        if role in USER and asked is None:
            asked = said
        elif role in ASSISTANT and asked is not None:
            return asked, said
    return asked, None
