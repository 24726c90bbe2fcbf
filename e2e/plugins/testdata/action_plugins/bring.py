"""The transfer of fetch, without the win_stat before it, which takes Windows."""

from typing import Any

from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, bool]:
        self._connection.fetch_file(self._task.args["src"], self._task.args["dest"])
        return {"changed": True}
