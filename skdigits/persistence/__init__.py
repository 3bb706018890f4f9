"""Model files, their migrations, and ONNX."""

from skdigits.persistence._files import load_model, save_model
from skdigits.persistence._onnx import export_onnx

__all__ = ["export_onnx", "load_model", "save_model"]
