"""What a trusted text vouches for, and the forms in which a value is looked for among that.

Fingerprints of these forms are stored, so they are part of the stored format.
"""

cdef str OPENERS = "\"'`([{<“‘„«‹「『（【《¿¡"
cdef str CLOSERS = "\"'`)]}>”’“»›」』）】》"
cdef str PUNCTUATION = ".,;:!?…。，、；：！？"
cdef str TRAILERS = CLOSERS + PUNCTUATION
cdef object split_list = re.compile(r"[,;，、；](?:(?<!\d.)|(?!\d))").split

# Each pattern starts with its quote, which makes the search quick. An apostrophe is no quote.
cdef list QUOTED = [
    (a, re.compile(rf"{a}(?<!\w.)((?:[^{a}{b}\n]++|(?<=\w)['’](?=\w))++){b}(?!\w)").findall)
    for a, b in ('""', "''", "``", "“”", "‘’", "„“", "«»")
] + [(a, re.compile(rf"{a}([^{a}{b}\n]++){b}").findall) for a, b in ("「」", "『』")]

cdef object as_address = re.compile(r"[^\s@/]+@[\w-]+(?:\.[\w-]+)+").fullmatch
cdef object as_link = re.compile(
    r"(https?://)?([\w-]++(?:\.[\w-]++)*+)((?::\d+)?(?:[/?#]\S*)?)", re.IGNORECASE
).fullmatch
cdef object is_ip_address = re.compile(r"\d+(\.\d+){3}").fullmatch
# With no scheme, `Notes.md` could be a host or a file, whose letter case counts. These are hosts.
cdef frozenset HOST_ENDINGS = frozenset(
    "com org net edu gov int info biz io co dev test example eu uk de fr es it nl ch at se no dk "
    "us ca au nz jp cn br".split()
)
cdef str SURE_LINK = "\0!", MAYBE_LINK = "\0?"  # no value holds a NUL


cdef list vouched_for(str text):
    """The forms of the whole text, of each phrase in quotes, and of each word."""
    cdef list words = text.split(), found = [text, text.strip()]
    cdef str word
    for quote, phrases_in in QUOTED:
        if quote in text:
            found += phrases_in(text)
    cdef list forms = []
    for word in words:
        if word.isalnum():
            forms.append(word)
        else:
            add_bare_words(found, word)
    for word in found:
        if word:
            forms.append(folded_address(word))
            if (link := link_form(word)) is not None:
                forms.append(link)
    return forms


cdef int add_bare_words(list found, str word) except -1:
    """A closing bracket may be part of a word, as in a link, so it is taken both ways."""
    cdef str bare = word.lstrip(OPENERS).rstrip(TRAILERS)
    found.append(word)
    if len(bare) < len(word):
        found += (bare, word.rstrip(PUNCTUATION))
    if not bare.isalnum() and len(pieces := split_list(bare)) > 1:
        found += [(<str>piece).lstrip(OPENERS).rstrip(TRAILERS) for piece in pieces]
    return 0


cdef tuple sought_as(str value):
    """Two texts are the same link only if one of them is surely a link."""
    if (link := link_form(value)) is None:
        return (folded_address(value),)
    sure = SURE_LINK + link[2:]
    return value, sure, MAYBE_LINK + link[2:] if link == sure else sure


cdef str folded_address(str text):
    return ascii_lower(text) if "@" in text and as_address(text) else text


cdef str link_form(str text):
    """Its mark, and the link without its scheme and its last slash; None if it is no link."""
    if not ("." in text[:-1] or "/" in text) or (parts := as_link(text)) is None:
        return None
    scheme, host, rest = parts.groups()
    host = ascii_lower(host)
    name, _, ending = host.rpartition(".")
    is_host = name and (ending in HOST_ENDINGS or host.startswith("www.") or is_ip_address(host))
    if scheme or is_host:
        return SURE_LINK + host + rest.removesuffix("/")
    return MAYBE_LINK + host + rest.removesuffix("/") if name and ending.isalpha() else None


cdef str ascii_lower(str text):
    """`str.lower` would make a look-alike, such as the Kelvin sign, equal to a plain letter."""
    return text.lower() if text.isascii() else text.encode().lower().decode()
