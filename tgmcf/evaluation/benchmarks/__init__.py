"""One class per benchmark: its directory layout, scoring rule, metrics and submission format."""

from tgmcf.evaluation.benchmarks.dtb70 import Dtb70
from tgmcf.evaluation.benchmarks.got10k import Got10k
from tgmcf.evaluation.benchmarks.lasot import Lasot
from tgmcf.evaluation.benchmarks.tc128 import Tc128
from tgmcf.evaluation.benchmarks.uav123 import Uav123

BENCHMARKS = (*map(Uav123, Uav123.VERSIONS), Dtb70(), Tc128(), Lasot(), Got10k())
