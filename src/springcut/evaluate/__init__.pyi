from .matlab import read_bsds_truths as read_bsds_truths
from .score import ImageScore as ImageScore
from .score import score_image as score_image
from .summary import Summary as Summary
from .summary import summarise as summarise
