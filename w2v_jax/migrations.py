"""Reads what an earlier version stored in a run as this one has it."""

from typing import Any

import numpy as np

_ADDED = {
    **dict.fromkeys(["precision", "noise_from", "score_shift", "clip", "anchor"]),
    **dict.fromkeys(["spread", "chunk_size", "stride", "replicas", "merges", "caution"]),
    **{"fixed_window": False, "noise_power": 0.75, "final_learning_rate": 0.0},
    **dict.fromkeys(["min_n", "max_n", "buckets", "full_steps"]),
    **{"subwords": False, "output_weight": 1.0},
}
"""The settings that a run may lack, with the values that it then had."""
_ADDED_TO_RECORD = {"anchored_tables": ["input"], "assumes_mean_line_length": True}
"""Likewise for the choices that are no settings, and that a resumed run must keep."""


def record(old: dict[str, Any]) -> dict[str, Any]:
    full = old | {name: _ADDED | old[name] for name in ("given", "settings")}
    full = _ADDED_TO_RECORD | full
    return full | {"settings": _choices(full)} if old["format"] == 1 else full


def _choices(old: dict[str, Any]) -> dict[str, Any]:
    """Names the choices that format 1 made from other settings."""
    then = old["settings"]
    shape = then["batch_size"], then["group_size"], then["run_length"]
    few = then["loss"] == "ns" and shape[1] <= 7
    if then["loss"] == "ns":
        then |= {"noise_from": "group" if few else "position", "score_shift": 0.0}
    if then["optimizer"] == "sgd":
        lean = then["loss"] == "ns" and shape[0] // 256 == 16 and shape[1:] == (16, 16)
        then["clip"] = (
            "coordinate" if lean or (few and then["precision"] == "bfloat16") else "length"
        )
    then |= {"spread": 1, "replicas": 1}
    then |= {"chunk_size": old.get("chunk_tokens"), "anchor": 0.0 if old["init_from"] else None}
    return then


def state(old: dict[str, Any], step: int) -> dict[str, Any]:
    """Joins the optimizer's states, which format 1 kept for each table and for the rest."""
    tables, dense = old["table_moments"], old["dense_moments"].get("0", {})
    optimizer = {
        name: {
            "tables": {table: tables[table]["0"][name] for table in tables},
            "dense": dense[name],
        }
        for name in dense.keys() - {"count"}
    }
    if "count" in dense:
        optimizer["count"] = dense["count"]
    kept = {name: old[name] for name in ("tables", "dense", "carry")}
    return kept | {"optimizer": optimizer, "step": np.int32(step)}
