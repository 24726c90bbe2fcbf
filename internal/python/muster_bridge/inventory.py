"""Inventory and vars plugins."""

from __future__ import annotations

from typing import Any

from ansible import constants
from ansible.errors import AnsibleError
from ansible.inventory.data import InventoryData
from ansible.inventory.group import Group
from ansible.inventory.host import Host
from ansible.plugins.loader import inventory_loader
from ansible.vars.plugins import get_vars_from_path

from .session import Session


def parse(session: Session, plugin: str, source: str) -> dict[str, Any] | None:
    """Return the hosts and groups that a plugin finds in a source, or None if it does not take that source."""
    reader = inventory_loader.get(plugin)
    if reader is None:
        raise AnsibleError(f"unknown inventory plugin '{plugin}'")
    if not reader.verify_file(source):
        return None
    found = InventoryData()
    reader.parse(found, session.loader, source, cache=True)
    if getattr(reader, "_cache", None):
        reader.update_cache_if_changed()
    for host in found.hosts.values():
        for name in ("inventory_file", "inventory_dir"):  # muster sets these itself
            host.vars.pop(name, None)
    return {
        "hosts": {name: host.vars for name, host in found.hosts.items()},
        "groups": {
            name: {
                "vars": {**group.vars, "ansible_group_priority": group.priority} if group.priority != 1 else group.vars,
                "hosts": [host.name for host in group.hosts],
                "children": [child.name for child in group.child_groups],
            }
            for name, group in found.groups.items()
        },
    }


def entity_vars(session: Session, path: str, name: str, group: bool) -> object:
    """Return what the vars plugins say of a host or a group, but for host_group_vars, which muster has itself."""
    constants.VARIABLE_PLUGINS_ENABLED = [p for p in constants.VARIABLE_PLUGINS_ENABLED if not p.endswith("host_group_vars")]
    entities = [Group(name) if group else Host(name)]
    return [get_vars_from_path(session.loader, path, entities, stage) for stage in ("inventory", "task")]
