"""The heart of Muon (Jordan et al., 2024), written once for both engines."""

from typing import Any

#: Muon's rate times this is the rate of Adam, which keeps the biases and the output.
ADAM_SHARE = 0.1

# The polynomial a*s + b*s**3 + c*s**5 drives each singular value s towards 1.
_A, _B, _C = 3.4445, -4.7750, 2.0315
_STEPS = 3


def orthogonalize(U: Any, size: Any, xp: Any) -> Any:
    """Return the matrix ``U`` with its singular values brought near ``size``.

    A Newton-Schulz step multiplies ``U`` by a polynomial ``P`` of its Gram matrix. The
    steps are taken on that small matrix alone, and ``U`` is multiplied once.
    ``xp`` is NumPy or ``keras.ops``.
    """
    tall = U.shape[0] >= U.shape[1]
    gram = xp.transpose(U) @ U if tall else U @ xp.transpose(U)
    norm = xp.sqrt(xp.sum(gram * gram)) + 1e-30
    gram, identity = gram / norm, xp.eye(gram.shape[0], dtype=gram.dtype)
    constant, linear = _A * identity, _B * identity

    def polynomial(gram: Any) -> Any:
        return constant + gram @ (linear + _C * gram)

    P = polynomial(gram)
    product = P * (size / xp.sqrt(norm))
    for _ in range(_STEPS - 1):
        gram = P @ gram @ P
        P = polynomial(gram)
        product = product @ P
    return U @ product if tall else product @ U
