"""The passes after register assignment, in order."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from wavec.codegen.finish.branches import relax_branches
from wavec.codegen.finish.clauses import form_clauses
from wavec.codegen.finish.delays import insert_delays
from wavec.codegen.finish.errata import work_around_errata
from wavec.codegen.finish.exec_compares import form_exec_compares
from wavec.codegen.finish.forwarding_hazards import avoid_forwarding_hazards
from wavec.codegen.finish.memory_model import apply_memory_model
from wavec.codegen.finish.release_vgprs import release_vgprs
from wavec.codegen.finish.reorder import reorder
from wavec.codegen.finish.roles import describe_function
from wavec.codegen.finish.scalar_hazards import avoid_scalar_hazards
from wavec.codegen.finish.scalar_temporaries import move_scalar_temporaries
from wavec.codegen.finish.shrink import shrink
from wavec.codegen.finish.wait_states import insert_wait_states
from wavec.codegen.finish.waits import insert_waits
from wavec.codegen.machine import MachineFunction

FINISH_PASSES: Final[list[tuple[str, Callable[[MachineFunction], None]]]] = [
    # It changes opcodes and operands, so it comes before they are described.
    ("shrink", shrink),
    ("describe", describe_function),
    # The mask is easiest to follow before anything is inserted or moved.
    ("exec-compares", form_exec_compares),
    # The spare registers also free the instructions to move.
    ("scalar-temporaries", move_scalar_temporaries),
    # These two ask for waits, and add instructions that may need some.
    ("memory-model", apply_memory_model),
    ("errata", work_around_errata),
    # Nothing moves across the waits that those asked for, and nothing moves at all after it.
    ("reorder", reorder),
    # A wait counts as a wait state and ends a clause, so waits come before the hazards.
    ("waits", insert_waits),
    ("release-vgprs", release_vgprs),
    ("forwarding-hazards", avoid_forwarding_hazards),
    ("scalar-hazards", avoid_scalar_hazards),
    # Any instruction is a wait state, so these are counted once the others are in place.
    ("wait-states", insert_wait_states),
    # These two count the instructions that follow them, and a delay must stand before a clause.
    ("clauses", form_clauses),
    ("delays", insert_delays),
    # It needs the final size of everything.
    ("branches", relax_branches),
]
