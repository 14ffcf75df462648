"""Porter's stemmer (1980) as ROUGE-1.5.5 has it. Its step 4 can remove three endings in a row,
where every library's removes one, so `accidental` and `accident` meet only here."""

import re
from collections.abc import Mapping

_STEP_2 = {
    **{"ational": "ate", "tional": "tion", "enci": "ence", "anci": "ance", "izer": "ize"},
    **{"bli": "ble", "alli": "al", "entli": "ent", "eli": "e", "ousli": "ous", "logi": "log"},
    **{"ization": "ize", "ation": "ate", "ator": "ate", "alism": "al", "iveness": "ive"},
    **{"fulness": "ful", "ousness": "ous", "aliti": "al", "iviti": "ive", "biliti": "ble"},
}
_STEP_3 = {"icate": "ic", "alize": "al", "iciti": "ic", "ical": "ic"}
_STEP_3 |= dict.fromkeys(("ative", "ful", "ness"), "")
_STEP_4 = (
    re.compile("(al|ance|ence|er|ic|able|ible|ant|ement|ou|ism|ate|iti|ous|ive|ize)$"),
    re.compile("ment$"),
    re.compile("(ent|(?<=[st])ion)$"),
)
_CONSONANTS, _VOWELS = "[^aeiou][^aeiouy]*", "[aeiouy][aeiou]*"
_has_vowel = re.compile(f"({_CONSONANTS})?[aeiouy]").match
_has_syllable = re.compile(f"({_CONSONANTS})?{_VOWELS}{_CONSONANTS}").match
_has_two_syllables = re.compile(f"({_CONSONANTS})?({_VOWELS}{_CONSONANTS}){{2}}").match
_is_short = re.compile(f"{_CONSONANTS}[aeiouy][^aeiouwxy]").fullmatch


def _without_inflection(word: str) -> str:
    word = re.sub("(?<=ss)es$|(?<=i)es$|(?<=[^s])s$", "", word)
    if word.endswith("eed"):
        return word[:-1] if _has_syllable(word[:-3]) else word
    root = re.sub("(ed|ing)$", "", word)
    if root == word or not _has_vowel(root):
        return word
    if re.search(r"([^aeiouylsz])\1$", root):
        return root[:-1]
    return root + "e" if root.endswith(("at", "bl", "iz")) or _is_short(root) else root


def _replace_ending(word: str, endings: Mapping[str, str]) -> str:
    ending = max(filter(word.endswith, endings), key=len, default="")
    root = word.removesuffix(ending)
    return root + endings[ending] if ending and _has_syllable(root) else word


def stem(word: str) -> str:
    word = _without_inflection(re.sub("^y", "Y", word))  # a first y is no vowel
    if word.endswith("y") and _has_vowel(word[:-1]):
        word = word[:-1] + "i"
    word = _replace_ending(_replace_ending(word, _STEP_2), _STEP_3)
    for ending in _STEP_4:
        if _has_two_syllables(root := ending.sub("", word, 1)):
            word = root
    root = word.removesuffix("e")
    if _has_two_syllables(root) or (_has_syllable(root) and not _is_short(root)):
        word = root
    return (word[:-1] if word.endswith("ll") and _has_two_syllables(word) else word).lower()
