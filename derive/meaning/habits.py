"""What the field's letters usually stand for. Evidence in the text overrides these defaults."""


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


INDICES = _set("i j k l m n t")  # on the left side of a definition
ALWAYS_INDICES = _set("i j k")  # where a sum binds them nearby, they are no part of a name
TAKE_LABELS = _set("d W U b")  # as d_k and W_k do
EXPONENTS = _set(r"a b n m p q r x \alpha \beta \gamma")  # above a name that also stands plain
CONSTANTS = _set("a b c k C K")  # of which notes may say that the derivative is 0
CLASS_NUMBERS = _set("y")
COUNTS = _set("N n m M B")  # the 1/N before a sum is over its N terms
COEFFICIENTS = _set("t n m")  # numbers, where they stand before a row or a matrix
SCALAR_CAPITALS = _set("N T")  # though they multiply an array
MATRICES = _set("W U X A")  # before a lower-case name, even with no other sign of matrix notation
VECTORS = _set("b u v w x y")  # after a matrix or a row
ALWAYS_MATRICES = _set("Sigma")
WEIGHT_MATRICES = _set("W Theta")
WEIGHT_VECTORS = _set("w theta")  # their `\cdot` is an inner product
PARAMETERS = _set("theta vartheta phi varphi psi beta w")  # what a bare ∇ is taken by
ESTIMATED = PARAMETERS | _set("lambda mu p")  # the first argument of a likelihood
DATA_MATRICES = _set("X Phi")  # with a row for each example, so that the b of X w + b is one number
BIASES = _set("b bias intercept")
SLOPES = _set("w a m k slope weight")  # of a line w*x + b
SMALL_NUMBERS = _set("epsilon varepsilon eps")  # that keep a root, a log or a denominator from zero
LOSSES = _set("L J ell loss Loss cost")
NUMBER_WORDS = _set("lr lam lmbda reg eps temperature temp scale wd decay rate margin")

FUNCTIONS = _set("f g h phi varphi psi")  # before any bracket
SOMETIMES_FUNCTIONS = _set(
    "u v p q r k F G H D K V Q L J R ell pi"
)  # before a bracket that a product would not need
ACTIVATIONS = _set("f g h phi varphi psi sigma a act")  # of an array, they act on each entry

LABEL_WORDS = _set("in out old new max min ref pos neg reg eps")  # and not runs of letters
NEVER_NAMES = _set(
    "and or if for where when then else otherwise such with True False None inf nan argmax argmin lim"
)
