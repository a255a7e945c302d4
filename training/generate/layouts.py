"""Lays records out as forms, tables, data formats, logs and code."""

import random
from collections.abc import Callable

import regex

from .markup import unmarked
from .names import is_latin, without_accents
from .writer import Writer

# Each kind of field: how often it occurs, and its value. Its labels are the section `label.KIND`.
_PERSONAL = {
    "name": (10, "{{name}|{name}|{name}|{name}|{person}|{last}, {first}}"),
    "first": (3, "{first}"),
    "last": (3, "{{last}|{last}|{last}|{unlikely_surname}}"),
    "address": (5, "{address}"),
    "phone": (4, "{phone}"),
    "email": (3, "{email}"),
    "id": (10, "{id}"),
    "card": (1, "{card}"),
    "iban": (1, "{iban}"),
    "password": (2, "{password}"),
    "token": (1, "{token}"),
    "pin": (1.5, "{pin}"),
    "cvv": (0.4, "{cvv}"),
    "username": (1, "{username}"),
    "maybe_id": (1, "{maybe_id}"),
    "postcode": (1, "{postcode}"),
}
_PLAIN = {
    "city": (2, "{{city}|{city}|{country}}"),
    "org": (3, "{org}"),
    "date": (5, "{{date}|{date}|{timestamp}}"),
    "amount": (4, "{amount}"),
    "number": (4, "{{number}|{number}|{big_number}}"),
    "ref": (4, "{ref}"),
    "job": (2, "{Job}"),
    "text": (7, "{{Words}|{Words^}|{Thing}|{Thing^}|{status}|{status}|{Slogan}}"),
    "product": (2, "{{tech}|{product}|{Words^}}"),
    "machine": (
        3,
        "{{uuid}|{digest}|{prefixed_id}|{version}|{url}|{path}|{ip}|{timestamp}|{term}-{term}-{small}}",
    ),
    "unknown": (4, "{{Words}|{Word}|{number}|{date}|{status}|{amount}|{Words^}|{name}}"),
    "medicine": (1, "{medicine}"),
    "family": (0.3, "{{font}|{Rare_term}}"),
    "blank": (1.5, "{blank}"),
}
_ADDRESS_PARTS = {
    "address": (0, "{street}"),
    "unit": (0, "{unit_value}"),
    "postcode": (0, "{own_postcode}"),
    "city": (0, "{own_city}"),
}
Record = list[tuple[str, str]]


def _columns(writer: Writer, count: int) -> Record:
    """Labels, each with the template of its values."""
    fields = _PLAIN if random.random() < 0.15 else _PERSONAL | _PLAIN
    kinds = random.choices(list(fields), [weight for weight, _ in fields.values()], k=count)
    if count > 2 and random.random() < 0.12:
        fields = fields | _ADDRESS_PARTS
        kinds[1:-1] = ["address", *(kind for kind in list(_ADDRESS_PARTS)[1:] if random.random() < 0.6)]
    labeller = Writer(writer.stock, "en") if random.random() < 0.15 else writer
    return [(labeller.write(f"{{label.{kind}}}"), fields[kind][1]) for kind in kinds]


def _record(writer: Writer, columns: Record | None = None) -> Record:
    return [
        (label, writer.write(value)) for label, value in columns or _columns(writer, random.randint(1, 7))
    ]


def _capitalised(label: str) -> str:
    return label[:1].upper() + label[1:]


def _headline(label: str) -> str:
    return " ".join(map(_capitalised, label.split()))


def _label_style() -> Callable[[str], str]:
    return random.choices([_capitalised, _headline, str.upper, str], [4, 5, 1, 1])[0]


def _key_style() -> Callable[[str], str]:
    def parts(label: str) -> list[str]:
        plain = without_accents(label) if is_latin(label) else label
        return regex.findall(r"[\p{L}\p{M}\d]+", plain.lower().replace("'s", "")) or ["id"]

    def camel(label: str) -> str:
        first, *rest = parts(label)
        return first + "".join(map(str.capitalize, rest))

    return random.choice(
        [
            lambda label: "_".join(parts(label)),
            lambda label: "_".join(parts(label)),
            lambda label: "_".join(parts(label)).upper(),
            lambda label: "_".join(map(str.capitalize, parts(label))),
            camel,
            lambda label: _capitalised(camel(label)),
        ]
    )


def _quoted(value: str, quote: str = '"') -> str:
    return value if unmarked(value).isdigit() and random.random() < 0.5 else quote + value + quote


def form(writer: Writer) -> str:
    line = random.choice(
        ["{}: {}"] * 8
        + [
            "**{}:** {}",
            "**{}**: {}",
            "- **{}:** {}",
            "- **{}**: {}",
            "- {}: {}",
            "- {}: {}",
            "* {}: {}",
            "{} : {}",
        ]
        + [
            "{}:\n{}",
            "**{}:**\n{}",
            "### {}\n{}",
            "{}\t{}",
            "{:24}{}",
            "{} - {}",
            "| {} | {} |",
            "| **{}** | {} |",
        ]
        + [
            "{}:{}",
            "{} {}",
            "{}: {}.",
            "1. {}: {}",
            "{}: [{}]",
            "<p><b>{}:</b> {}</p>",
            "{} = {}",
            "{}:    {}",
        ]
    )
    style = _label_style()
    between = random.choices(["\n", "\n\n", ", ", " ", "; ", " | "], [14, 3, 1, 2, 1, 1])[0]
    return between.join(line.format(style(label), value) for label, value in _record(writer))


def table(writer: Writer) -> str:
    columns = _columns(writer, random.randint(1, 6))
    style = random.choice([_label_style(), _key_style()])
    rows = [[style(label) for label, _ in columns]]
    rows += [[value for _, value in _record(writer, columns)] for _ in range(random.randint(1, 4))]
    kind = random.choice(
        ["markdown", "markdown", ",", ",", ",", ";", "\t", "quoted", "aligned", "html", "sql"]
    )
    if kind == "markdown":
        rows.insert(1, ["-" * random.randint(3, 5)] * len(columns))
        return "\n".join(f"| {' | '.join(row)} |" for row in rows)
    if kind == "aligned":
        return "\n".join("  ".join(cell.ljust(14) for cell in row) for row in rows)
    if kind == "html":
        return "\n".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in rows)
    if kind == "sql":
        values = ",\n".join("(" + ", ".join(_quoted(cell, "'") for cell in row) + ")" for row in rows[1:])
        return f"INSERT INTO {writer.term()} ({', '.join(rows[0])}) VALUES {values};"
    if kind == "quoted":
        return "\n".join(",".join(f'"{cell}"' for cell in row) for row in rows)
    return "\n".join(kind.join(f'"{cell}"' if kind in cell else cell for cell in row) for row in rows)


def data(writer: Writer) -> str:
    key, name = random.choice([_key_style(), _key_style(), _key_style(), _label_style()]), writer.term()
    opening, field, between, closing = random.choice(
        [
            ("{", '"{0}": {2}', ", ", "}"),
            ("{", '"{0}":{2}', ",", "}"),
            ("{\n  ", '"{0}": {2}', ",\n  ", "\n}"),
            (f'{{\n  "{name}": {{\n    ', '"{0}": {2}', ",\n    ", "\n  }\n}"),
            (f"{name} = {{", "'{0}': {3}", ", ", "}"),
            (f"const {name} = {{ ", "{0}: {3}", ", ", " };"),
            (f"{name.capitalize()}(", "{0}={2}", ", ", ")"),
            (f"<{name}>\n  ", "<{0}>{1}</{0}>", "\n  ", f"\n</{name}>"),
            ("", "<{0}>{1}</{0}>", "", ""),
            (f"<{name} ", '{0}="{1}"', " ", "/>"),
            ("", '<input name="{0}" value="{1}">', "\n", ""),
            (f"{name}:\n  ", "{0}: {1}", "\n  ", ""),
            (f"{name}:\n  - ", "{0}: {2}", "\n    ", ""),
            ("", "{0}={1}", "\n", ""),
            ("", "{0} = {2}", "\n", ""),
            ("", name + ".{0} = {2};", "\n", ""),
            (f"UPDATE {name} SET ", "{0} = {3}", ", ", f" WHERE id = {random.randint(1, 999)};"),
            (f"SELECT * FROM {name} WHERE ", "{0} = {3}", " AND ", ";"),
            (writer.write("{log_start} {Words} "), "{0}={1}", " ", ""),
            (writer.write("{log_start} {words}: "), "{0}={2}", ", ", ""),
            (f"{name} {writer.term()} ", "--{0} {2}", " ", ""),
        ]
    )
    fields = [field.format(key(label), v, _quoted(v), _quoted(v, "'")) for label, v in _record(writer)]
    return opening + between.join(fields) + closing


def keyed_value(writer: Writer) -> str:
    """One value of a JSON document, as the sanitizer presents it."""
    [(label, value)] = _record(writer, _columns(writer, 1))
    return f"{_key_style()(label)}: {value}"
