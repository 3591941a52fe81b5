"""Named limits. Lengths are fractions of a body's size (for a pair, the smaller one's), so they hold at any scale."""

SLOP = 0.001  # overlap that is left alone; removing all of it would make resting contacts flicker
JOINT_GAP = 0.02 * SLOP  # left without a split impulse
MARGIN = 0.01  # a contact this near is solved, in case another impulse closes it within the step
REUSE_DISTANCE = 0.001  # relative motion after which a manifold is found again
MOST_REUSE_DISTANCE = 0.1  # the same where the solve is rough anyway,
REUSE_WHEN_SHOWN = 0.008  # but at the end of a frame only this
SWEEP_STRIDE = 0.02  # a pair that closes by less than this in a step needs no search for the time of impact
CCD_DEVIATION = 0.3  # of its thickness; a body that goes this far off its predicted path could pass through something
THINNEST = 0.005  # a flat moving shape is padded by this, so that it has two sides
SPLIT_SHARE = 0.5  # of an overlap or a joint's error, removed in a step
SPLIT_SPEED = 0.5  # sizes a second at which resting bodies ease apart
HIT_SPEEDUP = 8.0  # times faster where the overlap came from a hit, and is not an initial one
VIOLATION, JOINT_VIOLATION = 0.01, 0.02  # an overlap and a joint's gap that are removed before a frame is shown
MOST_PROJECTION = 0.3  # of an overlap, at once
UNSOLVED_EXCESS = 30.0  # times its tolerance; an error that PGS leaves beyond this is solved exactly, or reported
TROUBLE = 0.1  # an overlap or a joint's error beyond this is reported

REST_SECONDS = 0.5  # how long a body must keep still before it may rest unasked
REST_DRIFT = 0.0002  # how far it may move in that time
MOST_REST_DRIFT = 0.002  # the same where the error of the solve explains the drift
SLEEP_SECONDS = 2.0  # Blender's wait before deactivation

BOUNCE_STEPS = 5  # an impact slower than this many steps of free fall does not bounce, or it would never stop
MAX_FRICTION = 10.0
RUNAWAY = 1e7  # sizes a step; a faster body is stopped, well before float32 overflows
WIDEST_MASSES = 1e6  # in an island without joints; a lighter body is made this heavy, or rounding would crush it
PROJECTED_MASSES = 10.0  # the widest ratio while PGS projects positions
