"""Messages on standard error."""

import sys


def describe(problem: object) -> str:
    """Put an exception or a text on one line."""
    if isinstance(problem, OSError) and problem.filename and problem.strerror:
        problem = f"{problem.filename}: {problem.strerror}"
    lines = [line for line in str(problem).splitlines() if line.strip()]
    # When fits fail, scikit-learn quotes whole tracebacks. Each ends with its cause.
    if any(line.startswith("Traceback") for line in lines):
        lines = [lines[0], lines[-1]]
    return " ".join(" ".join(lines).split()) or type(problem).__name__


def complain(problem: object, kind: str = "error") -> None:
    """Print a problem as one line."""
    print(f"skdigits: {kind}: {describe(problem)}", file=sys.stderr)
