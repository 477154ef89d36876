"""Choose rules by code, code prefix or name."""

from __future__ import annotations

from collections.abc import Iterable

from tfmigrate.base.errors import UsageError, suggestion


def code_prefixes(selectors: Iterable[str], origin: str) -> tuple[str, ...]:
    """The code prefix for which each selector stands. `origin` says in errors where they were written."""
    return tuple(_code_prefix(selector, origin) for selector in selectors)


def is_selected(code: str, select: Iterable[str], ignore: Iterable[str]) -> bool:
    """The longest matching prefix decides, and `ignore` wins a tie."""

    def longest(prefixes: Iterable[str]) -> int:
        return max((len(prefix) for prefix in prefixes if code.startswith(prefix)), default=-1)

    return longest(select) > longest(ignore)


def _code_prefix(selector: str, origin: str) -> str:
    from tfmigrate.lint.registry import all_rules

    if selector == "ALL":
        return ""
    rules = all_rules()
    codes_by_name = {rule.name: code for code, rule in rules.items()}
    if selector in codes_by_name:
        return codes_by_name[selector]
    if selector.startswith("TFM") and any(code.startswith(selector) for code in rules):
        return selector
    hint = suggestion(selector, [*rules, *codes_by_name, "ALL"]) or "; `tfmigrate explain` lists the rules"
    raise UsageError(f"{origin}: unknown rule `{selector}`{hint}")
