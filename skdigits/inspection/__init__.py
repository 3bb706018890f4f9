"""What is wrong with a data set, and why a model answered as it did."""

from skdigits.inspection._attributions import attributions
from skdigits.inspection._audit import Audit, audit_data
from skdigits.inspection._features import feature_maps, nearest_images

__all__ = ["Audit", "attributions", "audit_data", "feature_maps", "nearest_images"]
