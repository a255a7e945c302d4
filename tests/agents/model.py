"""What the scripted model does. Each step is yielded, and gets the tool's output as the provider saw it.

It knows nothing of placeholders: it copies what it sees, and escapes it correctly.
"""

import re
import shlex

from .repository import FILES

SUB_TASK = "Sub-task:"
PLAIN_FILES = ("deploy.pem", "customers.csv", "account.json")
UNKNOWN = "<SECRET_GNUJBA3A>"


def work(tools):
    seen = {}
    for name in FILES:
        seen[name] = tools.content_of((yield tools.read(name)))
        yield tools.write(f"copy-{name}", seen[name])
    for name, start, added in (
        (".env", "DB_PASSWORD", "DB_POOL=5"),
        ("account.json", '  "customer_id"', '  "active": true,'),
        ("account.json", '  "password"', '  "locked": false,'),
    ):
        line = next(line for line in seen[name].splitlines() if line.startswith(start))
        yield tools.add_line(name, line, added)
    person = re.search(r'"name": "(.*)"', seen["account.json"])[1]
    yield tools.shell(f"grep -c {shlex.quote(person)} account.json > matches.txt")
    yield tools.shell(f"printf %s {shlex.quote(seen['.env'])} > printed.env")
    yield tools.shell("sed -n 3,5p deploy.pem")
    yield tools.shell("cat -n deploy.pem customers.csv")
    yield tools.shell("git diff")
    yield tools.shell(
        "git add . && git commit -q -m Copy -m 'Co-Authored-By: Claude Opus 5.6 <noreply@example.org>'"
    )
    yield tools.shell("git log --stat")
    yield tools.shell("git show")

    # From here on, no label stands beside the value.
    value = re.search("REDIS_PASS=(.*)", seen[".env"])[1]
    context = yield tools.fill_context(summary=f"<summary>The cache takes {value}, as agreed.</summary>")
    value = re.search("The cache takes (.*), as agreed", context)[1]
    yield tools.write("after-compaction.txt", f"{value}\n")
    yield from tools.delegate(f"{SUB_TASK} note down {value} for us.")


def edit(tools):
    """A short session, without the files that Gemini CLI refuses to read or cuts short."""
    for name in PLAIN_FILES:
        seen = tools.content_of((yield tools.read(name)))
        yield tools.write(f"copy-{name}", seen)
    yield tools.add_line("account.json", re.search('  "password".*', seen)[0], '  "locked": false,')
    person = re.search(r'"name": "(.*)"', seen)[1]
    yield tools.shell(f"grep -c {shlex.quote(person)} account.json > matches.txt")


def sub_task(tools, prompt):
    value = re.search("note down (.*?) for us", prompt)[1]
    yield tools.write("from-sub-agent.txt", f"{value}\n")


def invent(tools):
    """It insists, however often the client asks again."""
    while True:
        yield tools.write("broken.env", f"STRIPE_SECRET_KEY={UNKNOWN}\n")


def greet(tools):
    yield from ()
