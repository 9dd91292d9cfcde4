"""What rules know of values: arguments as their schema converts them, and CEL expressions.

sameness     when two values are the same, and which is the lesser
compiler     source -> Expression, by way of library (parse), reads (rewrite), cost and lowering
definitions  writes out the names that `define` gives;  source   leads back to the author's text
functions    what is corrected in CEL;  added   what is added, with addresses, dates and patterns
expression   runs one, on the Bindings of a call, within the TimeBudget of a request
direct       runs the simplest ones without the library
projection   copies out the parts of a value that an expression reads
diagnosis    finds the part that failed;  lint   holds an expression against a schema
meaning      a canonical text for an expression
vocabulary   the names that a toolset's rules add
"""

from toollatch.values.compiler import RESERVED_WORDS, compile_expression
from toollatch.values.errors import ExpressionError
from toollatch.values.meaning import meaning_of
from toollatch.values.vocabulary import vocabularies

__all__ = ["RESERVED_WORDS", "ExpressionError", "compile_expression", "meaning_of", "vocabularies"]
