"""What a trusted text vouches for, and the forms in which a value is looked for among that.

Fingerprints of these forms are stored, so they are part of the stored format.
"""

cdef enum:  # the kinds of character that matter, as bits
    OPENER = 1
    CLOSER = 2
    PUNCTUATION = 4
    SEPARATOR = 8  # of the items of a list
    IN_ADDRESS = 16  # no address and no link is without one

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
cdef str LINK = "\0"  # no value holds a NUL


cdef list vouched_for(str text):
    """The forms of the whole text, of each phrase in quotes, and of each word."""
    cdef list forms = [], phrases = list({text, text.strip()})
    for quote, phrases_in in QUOTED:
        if quote in text:
            phrases += phrases_in(text)
    for phrase in phrases:
        add_forms(forms, phrase)
    for word in text.split():
        if kinds_in(word):
            add_word(forms, word)
        else:
            forms.append(word)
    return forms


cdef int add_word(list forms, str word) except -1:
    """A closing bracket may be part of a word, as in a link, so it is taken both ways."""
    cdef str bare = trimmed(word, OPENER, CLOSER | PUNCTUATION)
    add_forms(forms, word)
    if len(bare) < len(word):
        add_forms(forms, bare)
        if len(bare) < len(closed := trimmed(word, 0, PUNCTUATION)) < len(word):
            add_forms(forms, closed)
    for piece in split_list(bare) if kinds_in(bare) & SEPARATOR else ():
        add_forms(forms, trimmed(piece, OPENER, CLOSER | PUNCTUATION))


cdef int add_forms(list forms, str text) except -1:
    if kinds_in(text[:len(text) - 1]) & IN_ADDRESS:
        if (link := link_form(text)) is not None:
            forms.append(link)
        text = folded_address(text)
    if text:
        forms.append(text)


cdef str trimmed(str word, int leading, int trailing):
    cdef Py_ssize_t start = 0, end = len(word)
    while start < end and kinds_of(word[start]) & leading:
        start += 1
    while start < end and kinds_of(word[end - 1]) & trailing:
        end -= 1
    return word[start:end]


cdef inline int kinds_in(str text) except -1:
    cdef int kinds = 0
    for character in text:
        kinds |= 0 if "a" <= character <= "z" else kinds_of(character)
    return kinds


cdef int kinds_of(Py_UCS4 character) noexcept:
    return (
        OPENER * (character in "\"'`([{<“‘„«‹「『（【《¿¡")
        | CLOSER * (character in "\"'`)]}>”’“»›」』）】》")
        | PUNCTUATION * (character in ".,;:!?…。，、；：！？")
        | SEPARATOR * (character in ",;，、；")
        | IN_ADDRESS * (character in "./")
    )


cdef tuple sought_as(str value):
    link = link_form(value, True)
    return (folded_address(value),) if link is None else (value, link)


cdef str folded_address(str text):
    return ascii_lower(text) if "@" in text and as_address(text) else text


cdef str link_form(str text, bint in_doubt=False):
    """The link without its scheme and its last slash, after a mark. None if it may be no link."""
    if (parts := as_link(text)) is None:
        return None
    scheme, host, rest = parts.groups()
    host = ascii_lower(host)
    name, _, ending = host.rpartition(".")
    is_host = in_doubt or ending in HOST_ENDINGS or host.startswith("www.") or is_ip_address(host)
    return LINK + host + rest.removesuffix("/") if scheme or name and is_host else None


cdef str ascii_lower(str text):
    """`str.lower` would make a look-alike, such as the Kelvin sign, equal to a plain letter."""
    return text.lower() if text.isascii() else text.encode().lower().decode()
