import os

sizes = [1, 2]  #: sizes: list [1, 2]
sizes.append(3)
doubled = [2 * size for size in sizes]  #: size: 1; size: 2; size: 3; doubled: list [2, 4, 6]
first, *rest = doubled  #: first: 2; rest: list [4, 6]
table = {"a": first}
table["b"] = "text"
copy = table  #: copy: dict {'a': 2, 'b': 'text'}
chosen = 1 if os.environ.get("ONE") else None  #: chosen: 1 | None
if first == 2:
    table["a"] = "decided"
after = table["a"]  #: after: 'decided'
