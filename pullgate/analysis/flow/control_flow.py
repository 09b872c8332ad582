"""Runs the lowered form's blocks, branches and loops, and tracks what each condition has checked."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from pullgate.analysis.flow import form
from pullgate.analysis.flow.conditions import Check
from pullgate.analysis.flow.dialect import EVERY_RULE
from pullgate.analysis.flow.scope import Scope
from pullgate.analysis.flow.values import OWN, Value, join

_FALSE_LITERALS = ("false", "none", "null", "nil", "undefined", "")
_MAX_REPEATED_LOOPS = 2


class ControlFlow(ABC):
    """Splits the scope where the code branches, and merges it where the branches meet.

    `Evaluator` adds the expressions.
    """

    def __init__(self) -> None:
        self.scope = Scope()
        self._jumps: list[Scope] = []
        """The states in which a `break` or a `continue` has left the innermost loop or switch."""
        self._checks: list[Check] = []
        """What the condition that is being evaluated has tested so far."""
        self._loop_depth = 0

    @abstractmethod
    def evaluate(self, node: form.Node) -> Value:
        """Return what is known about a node's value, and apply its effects to the scope."""

    @abstractmethod
    def define_function(self, node: form.Function) -> Value:
        """Return a function as a value, and bind its name."""

    def maybe(self, run: Callable[[], Value]) -> Value:
        """Run code that may as well not run, such as a loop's body or a callback."""
        before, outer_jumps = self.scope.copy(), self._jumps
        self._jumps = []
        value = run()
        self.scope.become(self.scope, *self._jumps)
        # Where the code doesn't run, there is no item that could do harm.
        if self.scope.is_reached:
            before.checks |= self.scope.checks_of_items()
        self.scope.become(before, self.scope)
        self._jumps = outer_jumps
        return value

    def note_checks(self, checks: list[Check]) -> None:
        """Take note of what the condition that is being evaluated tests."""
        self._checks += checks

    def _block(self, node: form.Block) -> Value:
        declared = []
        if node.is_scope:
            declared = [name for statement in node.body for name in form.declared_names(statement)]
        shadowed = {name: self.scope.variables.get(name) for name in declared}
        # A function may be called above its definition.
        for statement in node.body:
            if isinstance(statement, form.Function) and statement.name:
                self.define_function(statement)
        value = OWN
        for statement in node.body:
            if self.scope.is_reached:
                value = self.evaluate(statement)
        self.restore(shadowed)
        return value

    def restore(self, shadowed: dict[str, Value | None]) -> None:
        """Give names the values that they had before a block or a callback declared its own."""
        for name, value in shadowed.items():
            if value is not None:
                self.scope.variables[name] = value
            elif self.scope.parent and self.scope.parent.look_up(name):
                self.scope.variables.pop(name, None)

    def _test(self, node: form.Node) -> tuple[Value, Scope, Scope]:
        """Evaluate a condition. Return its value, and the states in which it is true and false."""
        if isinstance(node, form.Operation) and node.operator == "not":
            _, if_true, if_false = self._test(node.operands[0])
            return OWN, if_false, if_true
        if isinstance(node, form.Operation) and node.operator in ("and", "or"):
            return self._test_short_circuit(node)
        outer, self._checks = self._checks, []
        value = self.evaluate(node)
        if_true, if_false = self.scope.copy(), self.scope.copy()
        for check in self._checks:
            if check.outcome is not False:
                if_true.note_check(check.value, check.rules)
            if check.outcome is not True:
                if_false.note_check(check.value, check.rules)
        # An empty value does no harm, so `if x and not valid(x): return` vouches for x on both ways.
        if isinstance(node, form.Name | form.Member):
            if_false.note_check(value, EVERY_RULE)
        self._checks = outer
        return value, if_true, if_false

    def _test_short_circuit(self, node: form.Operation) -> tuple[Value, Scope, Scope]:
        """Evaluate `and` or `or`, whose right side runs only if the left side leaves the result open."""
        is_and = node.operator == "and"
        left, left_true, left_false = self._test(node.operands[0])
        self.scope.become(left_true if is_and else left_false)
        right, if_true, if_false = self._test(node.operands[1])
        if is_and:
            if_false.become(if_false, left_false)
        else:
            if_true.become(if_true, left_true)
        self.scope.become(if_true, if_false)
        return right if is_and else join([left, right]), if_true, if_false

    def outcomes(self, node: form.Node) -> tuple[Value, Scope | None, Scope | None]:
        """Evaluate a result. Return it with the states in which it is true and false, where it can be."""
        if isinstance(node, form.Operation | form.Call):
            return self._test(node)
        value, state = self.evaluate(node), self.scope.copy()
        spelling = node.text.lower() if isinstance(node, form.Literal) else None
        if spelling in _FALSE_LITERALS:
            return value, None, state
        if spelling == "true":
            return value, state, None
        return value, state, state

    def _branches(self, ways: list[tuple[Scope, form.Node]]) -> Value:
        """Run each branch from its own state, and merge the states in which they end."""
        values, ends = [], []
        for start, node in ways:
            self.scope.become(start)
            value = self.evaluate(node)
            if self.scope.is_reached:
                values.append(value)
            ends.append(self.scope.copy())
        self.scope.become(*ends)
        return join(values)

    def _if(self, node: form.If) -> Value:
        _, if_true, if_false = self._test(node.condition)
        return self._branches([(if_true, node.then), (if_false, node.otherwise)])

    def _switch(self, node: form.Switch) -> Value:
        subject = self.evaluate(node.subject)
        unmatched, matched = self.scope.copy(), self.scope.copy()
        matched.note_check(subject, EVERY_RULE)
        outer_jumps, self._jumps = self._jumps, []
        value = self._branches([*((matched, case) for case in node.cases), (unmatched, node.default)])
        self.scope.become(self.scope, *self._jumps)
        self._jumps = outer_jumps
        return value

    def _loop(self, node: form.Loop) -> Value:
        self._loop_depth += 1
        before = dict(self.scope.variables)
        value = self.maybe(lambda: self.evaluate(node.body))
        # A second round carries an input from the end of the body to its start.
        if self._loop_depth <= _MAX_REPEATED_LOOPS and _gains_input(self.scope.variables, before):
            self.maybe(lambda: self.evaluate(node.body))
        self._loop_depth -= 1
        return value

    def _try(self, node: form.Try) -> Value:
        interrupted = self.scope.copy()
        value = self.evaluate(node.body)
        finished = self.scope.copy()
        # A handler may start from the state before the body, after it, or anywhere between.
        partway = self.scope.copy()
        partway.is_reached = True
        interrupted.become(interrupted, partway)
        nothing = form.Literal(node.end, node.end, "")
        handled = self._branches([(finished, nothing), *((interrupted, each) for each in node.handlers)])
        return join([value, handled])

    def _jump(self, node: form.Jump) -> Value:
        if not node.raises:
            self._jumps.append(self.scope.copy())
        self.scope.is_reached = False
        return OWN


def _gains_input(variables: dict[str, Value], before: dict[str, Value]) -> bool:
    """Tell whether a loop has put an input into a variable that did not hold it before the loop."""
    return any(
        variables.get(name, value) is not value and _inputs_in(variables[name]) - _inputs_in(value)
        for name, value in before.items()
    )


def _inputs_in(value: Value) -> set[object]:
    return {(taint.key, taint.cleared) for taint in value.taints if taint.origin}
