"""Trees as plain arrays, and the scan that takes rows through them."""

from fastal._forest._forest import UNCERTAINTIES, Forest, uncertainty
