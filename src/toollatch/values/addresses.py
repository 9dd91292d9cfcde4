"""E-mail addresses, links and file paths, as expressions read them.

A rule asks that all the addresses in a text be trusted, so one too many is safer than one missed.
Each pattern here goes over a run of characters once, and so takes linear time.
"""

import posixpath
import re
from itertools import chain
from urllib.parse import unquote

from toollatch.values.errors import ExpressionError

# These three go inside a character class. _BREAKS has the quotes, brackets and commas beyond ASCII.
_BREAKS = r"\s\xab\xbb\u2013-\u201f\u2026\u3001\u3008-\u3011\uff01\uff08\uff09\uff0c\uff1a-\uff1f"
_ENDS_LINK = rf'{_BREAKS}<>"`|()\[\]'
_ENDS_NAME = rf"{_ENDS_LINK}!#$&'*,/:;=?@\\^{{}}~"
_NAME = f"[^{_ENDS_NAME}]"  # a character of a host's name, in any script
_LETTER = rf"[^{_ENDS_NAME}\d.%+_-]"
_PUNCTUATION = ".,;:!?'*_~\u3002"

# Mail servers also take `al @ x.test`, `al@[10.0.0.1]` and `al@(a comment)x.test`, and markdown
# makes a dot of `\.` and `&#46;`.
_LABELS = rf"(?:{_NAME}++|\\[.-]|&#?\w++;|\([^()@]*+\)(?=[\w.-]*?\.\w))++"
_DOMAIN = re.compile(
    rf"(?<=[^\s@])@(?:\[[^\]@]*+\]|{_LABELS})|(?<!\A)@\s*+(?={_NAME}+?\.{_LETTER}){_LABELS}"
)
_MAILBOX_BACKWARDS = re.compile(rf'\s*+(?:"[^"@]*+"|[^{_BREAKS}<>()\[\],;:"@]++|[^@]?)')

# A link goes on through brackets that pair up, but not into markdown's `](` or into the next link.
_REST = rf"""(?:
    [^{_ENDS_LINK},;'*{{]++ | [,;'*{{](?!\w++://|www\.)
    | \([^{_ENDS_LINK}:]*+\) | \[[^{_ENDS_LINK}/]*+\](?!\()
)"""
_USER = r"(?:(?:[^ \t\r\n</@w]++|w(?!ww\.))*+@)*+"  # whatever it holds, the host comes after it
_SCHEMES = "https?|ftp|wss?|file|mailto|tel|sms|sip|callto|skype|xmpp|magnet|javascript|data"
_FILE_TYPES = "pdf|txt|csv|docx?|xlsx?|pptx?|json|ya?ml|xml|html?|png|jpe?g|gif"  # none is a TLD
_IN_PROSE = re.compile(
    rf"""(?ix) (?={_NAME}|[/\\]) (?<!{_NAME}) [._+-]*+ (
        (?: {_NAME}*+://|(?<![/\\])//(?=[\w\[])|www\. ) (?=\S) {_USER} {_REST}*+
        | (?: (?:{_SCHEMES}):(?=[\w/\\+?%]) | \\\\(?=\w) ) {_REST}++
        | (?= {_NAME}+?(?:\.{_LETTER}{{2}}|(?<=[a-z\d])[\u3002\uff0e\uff61][a-z]{{2}})
              | {_NAME}*?\d(?:\.\d{{1,3}}){{3}} | localhost:\d )
          (?! [\w-]++\.(?:{_FILE_TYPES})\.*+(?!{_NAME}|/) )
          (?! {_NAME}++@\w | (?<=\w@){_NAME}++(?!/|:\d) )  # either half of an e-mail address
          {_NAME}++ (?::\d++)? (?:[/?\#\\]{_REST}*+)?
    )"""
)
# What markdown and HTML take for a link is one, however it is spelt.
_IN_MARKUP = re.compile(
    rf"""(?ix) (?: \]\( | \]:(?=\s*+[^\s\]&\\]*+[&\\]) | \b(?:href|src|action)\s*+= ) \s*+
    (?: "([^"]++) | '([^']++) | <([^>]++) | ({_REST}++) )
    | <([a-z][\w+.-]++:[^\s<>|]++)>"""
)
# A client that does not take the whole of a link may still take a site that is named inside it.
_SITE = re.compile(
    rf"(?i)(?:(?:https?|ftp)://|(?<![:/])//|www\.(?<![a-z\d/.@]www\.)){_NAME}++(?=(:\D)?)"
)

_SCHEME = re.compile(r"(?i)(?!(?:localhost|[\w-]*+\.[\w.-]*+):\d)[a-z][a-z\d+.-]*+:")
_WEB_SCHEMES = ("http:", "https:", "ws:", "wss:", "ftp:")
# Browsers, markdown and HTTP libraries find different hosts in a link that is not of this form.
_PLAIN_AUTHORITY = re.compile(
    rf"[/\\]*+(?a:[\w.~%:+-]*+@)*+(?:\[[\w:.]++\]|{_NAME}{{1,255}}+)(?::\d*+)?"
    r"(?:\Z|[/?#]|\\(?![^\w/]|[^/]*@))"
)
_ROOT = re.compile(r"(?:~[^/]*|\w+:)?/?")


def emails(text: str) -> list[str]:
    text = re.sub(r"(?i)mailto:\S++", lambda link: unquote(re.sub(r"[?&]\w+=", " ", link[0])), text)
    backwards = text[::-1]
    found = []
    for domain in _DOMAIN.finditer(text):
        before = _MAILBOX_BACKWARDS.match(backwards, len(text) - domain.start())
        address = (before[0][::-1] if before else "") + domain[0].rstrip(_PUNCTUATION)
        # A mailbox may start with one of these marks, so it is dropped only if it closes too.
        after = text[domain.end() - 1 : domain.end() + 3]
        found.append(address.lstrip("".join(mark for mark in "'`*_~|" if mark in after)))
    return found


def links(text: str) -> list[str]:
    found = set()
    for match in chain(_IN_PROSE.finditer(text), _IN_MARKUP.finditer(text)):
        group = match.lastindex or 0
        found.add((match.start(group), match[group].rstrip(_PUNCTUATION)))
    starts = {start for start, _ in found}
    for site in _SITE.finditer(text):
        if site.start() not in starts or site[1]:  # as in https://a.test:x@b.test
            found.add((site.start(), site[0].rstrip(_PUNCTUATION)))
    return [link for _, link in sorted(found)]


def host(link: str) -> str:
    from ada_url import URL

    link = re.sub("[\t\r\n]+", "", link).strip(" ")  # as a browser does
    scheme = _SCHEME.match(link)
    if scheme[0].lower() not in _WEB_SCHEMES if scheme else re.match(r"[/\\](?![/\\])", link):
        raise ExpressionError("it is not a link to a host on the web")
    authority = _PLAIN_AUTHORITY.match(link, scheme.end() if scheme else 0)
    try:
        name: str = URL(f"http://{authority[0] if authority else ''}").hostname
    except ValueError:
        raise ExpressionError("the link has no host that every program reads alike") from None
    return name.removesuffix(".")


def in_folder(path: str, folder: str) -> bool:
    (root, steps), (folder_root, folder_steps) = _resolved(path), _resolved(folder)
    if root != folder_root:  # not false, which `!inFolder(...)` would make a yes
        raise ExpressionError("the path and the folder must both be absolute, or both relative")
    return steps.startswith(folder_steps) and not steps.startswith("../", len(folder_steps))


def _resolved(path: str) -> tuple[str, str]:
    """Where it starts, such as `/`, `~` or `C:/`, and its steps from there, each with a `/`."""
    if not path or "\\" in path:
        raise ExpressionError("a path is empty or has a backslash, which systems read differently")
    root = found[0] if (found := _ROOT.match(path)) else ""
    start = "/" if root == "/" else "./"  # only above `/` is there nothing
    steps = posixpath.normpath(start + path[len(root) :].lstrip("/")).lstrip("/")
    return root.removesuffix("/") or root, "" if steps in ("", ".") else steps + "/"
