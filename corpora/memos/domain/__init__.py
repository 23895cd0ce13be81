"""Research memos: five kinds of object, ten relations between them, and nine ways to break one."""

from pytest_okn.api import Domain

from .checks import CHECKS
from .defects import DEFECTS
from .objects import Memo
from .packet import Packet

RUBRIC = """\
Give these four equal weight.
- Analysis: the views follow from the packet, and what speaks against them is weighed.
- Evidence: every material fact is in the packet, and is cited correctly.
- Action: the trades are specific, follow from the views, and allow for the position already held.
- Risk: the memo says what would prove each view wrong."""

MEMOS = Domain(objects=Memo, packet=Packet, checks=CHECKS, rubric=RUBRIC, defects=DEFECTS)
