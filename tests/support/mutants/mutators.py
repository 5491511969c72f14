"""Makes one small change to a sound manifest. Nothing here knows the rules or the schemas."""

import copy
import json
import random
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache

from rayfleet.fieldpath import format_path
from tests.support.mutants.manifests import TAG, seeds

_AMOUNT = re.compile(r"(\d+)(m|[MG]i|%|[hm])?")
# A controller would try to make that many pods.
_POD_COUNT = re.compile(r"replicas|parallelism|completions|numOfHosts|minAvailable", re.I)
_MOST_PODS = 12


@dataclass(frozen=True)
class Mutant:
    seed: str
    mutation: str
    index: int
    """Which of the seed's objects was changed."""
    path: str
    objects: list

    @property
    def kind(self):
        sound = seeds()[self.seed][self.index]
        return "Volcano " * sound["apiVersion"].startswith("batch.volcano") + sound["kind"]


@dataclass
class Site:
    body: dict
    path: tuple
    random: random.Random

    def at(self, path):
        value = self.body
        for key in path:
            value = value[key]
        return value

    @property
    def key(self):
        return self.path[-1]

    @property
    def parent(self):
        return self.at(self.path[:-1])

    @property
    def value(self):
        return self.at(self.path)

    def set(self, *choices):
        self.parent[self.key] = copy.deepcopy(self.random.choice(choices))


def _paths(value, path=()):
    children = value.items() if type(value) is dict else enumerate(value)
    for key, child in children:
        yield (*path, key)
        if type(child) in (dict, list):
            yield from _paths(child, (*path, key))


def _misspelt(word, chance):
    """The tag stays whole, so that a name stays unique."""
    letters = re.finditer("[a-zA-Z]", word.replace(TAG, "0" * len(TAG)))
    at = chance.choice([letter.start() for letter in letters] or [0])
    return word[:at] + chance.choice(["", word[at] * 2, "e"]) + word[at + 1 :]


def _amount(value):
    """The number and the unit of a count or a quantity."""
    match = type(value) in (int, str) and _AMOUNT.fullmatch(str(value))
    return match and (int(match[1]), match[2] or "")


def _set_number(site, number):
    if _POD_COUNT.search(str(site.key)):
        number = min(number, _MOST_PODS)
    site.set(number if type(site.value) is int else f"{number}{_amount(site.value)[1]}")


def _is_word(site):
    return type(site.value) is str and site.value and not _amount(site.value)


def _place(body, path):
    """What two fields have in common if the value of one might be pasted into the other."""
    names = [key for key in path if type(key) is str]
    if {"template", "submitterPodTemplate"} & set(names[:-1]) or body["kind"] == "Pod":
        return "pod" if body["kind"] != "NodePool" else "node", *names[-2:]
    return body["apiVersion"], *names[-2:]


@cache
def _values_by_place():
    found = defaultdict(list)
    for body in (body for objects in seeds().values() for body in objects):
        for path in _paths(body):
            if type(path[-1]) is str:
                found[_place(body, path)].append(Site(body, path, None).value)
    return found


def drop(site):
    del site.parent[site.key]


def empty(site):
    if type(site.value) in (str, list, dict):
        site.set(type(site.value)())


def misspell_key(site):
    if type(site.key) is str:
        value = site.parent.pop(site.key)
        site.parent[_misspelt(site.key, site.random)] = value


def wrong_type(site):
    value = site.value
    others = {str: (7, True, [value]), list: (*value[:1], "all") if type(value) is list else ()}
    site.set(*others.get(type(value), ([value], json.dumps(value))))


def move_up(site):
    holders = [site.at(site.path[:n]) for n in range(len(site.path) - 1)]
    holders = [one for one in holders if type(one) is dict]
    if type(site.key) is str and holders and site.key not in holders[-1]:
        holders[-1][site.key] = site.parent.pop(site.key)


def misspell_value(site):
    if _is_word(site):
        site.set(_misspelt(site.value, site.random), site.value[0].swapcase() + site.value[1:])


def bad_name(site):
    if _is_word(site):
        name = site.value
        site.set(
            f"my_{name}", f"my {name}", f"{name}-", f"v1.{name}", f"1{name}", name + "-long" * 12
        )


def rename(site):
    if _is_word(site) and re.fullmatch("[a-z0-9-]+", site.value):
        site.set(f"{site.value}-v2", "other" + f"-{TAG}" * (TAG in site.value))


def negative_or_zero(site):
    if amount := _amount(site.value):
        _set_number(site, site.random.choice([0, -amount[0]]))


def larger(site):
    if amount := _amount(site.value):
        _set_number(site, max(amount[0], 1) * site.random.choice([2, 4, 10, 70000]))


def larger_everywhere(site):
    """A consistent edit, such as of a request with its limit."""
    if type(site.key) is str and (amount := _amount(site.value)):
        key, value, number = site.key, site.value, amount[0] * site.random.choice([2, 3, 5, 9])
        for twin in [Site(site.body, path, site.random) for path in _paths(site.body)]:
            if str(twin.key).lower().endswith(key.lower()) and twin.value == value:
                _set_number(twin, number)


def smaller(site):
    if amount := _amount(site.value):
        _set_number(site, amount[0] // site.random.choice([2, 4, 10]))


def wrong_unit(site):
    if type(site.value) is str and (amount := _amount(site.value)):
        site.set(*(f"{amount[0]}{unit}" for unit in ("", "m", "Mi", "Ti", "GB", ".5")))


def duplicate(site):
    if type(site.key) is int:
        site.parent.append(copy.deepcopy(site.value))


def swap(site):
    parent, value = site.parent, site.value
    keys = list(parent if type(parent) is dict else range(len(parent)))
    if alike := [key for key in keys if type(parent[key]) is type(value) and key != site.key]:
        other = Site(site.body, (*site.path[:-1], site.random.choice(alike)), site.random)
        if type(value) is int:
            _set_number(site, other.value)
            _set_number(other, value)
        elif type(value) is str or site.key in ("requests", "limits", "min", "max"):
            parent[site.key], parent[other.key] = other.value, value


def flip(site):
    if type(site.value) is bool:
        site.set(not site.value)


def paste_value(site):
    """From the same field of another manifest."""
    if type(site.key) is str and len(site.path) > 1 and site.path[0] != "metadata":
        site.set(*_values_by_place()[_place(site.body, site.path)])


def paste_field(site):
    """One that the same part of another manifest has."""
    if type(site.value) is dict:
        place = _place(site.body, (*site.path, ""))[:-1]
        known = _values_by_place()
        if new := [one for one in known if one[:-1] == place and one[-1] not in site.value]:
            chosen = site.random.choice(new)
            site.value[chosen[-1]] = copy.deepcopy(site.random.choice(known[chosen]))


MUTATORS = (
    *(drop, empty, misspell_key, wrong_type, move_up, misspell_value, bad_name, rename),
    *(negative_or_zero, larger, larger_everywhere, smaller, wrong_unit, duplicate, swap, flip),
    *(paste_value, paste_field),
)


def sound(seed):
    return Mutant(seed, "none", -1, "", seeds()[seed])


def mutants(count, random_seed, names=None):
    """Distinct ones. Each is a mutation drawn at random, at a random field that it applies to."""
    chance, found = random.Random(random_seed), {}
    sites = [
        (name, index, path)
        for name in names or seeds()
        for index, body in enumerate(seeds()[name])
        for path in _paths(body)
    ]
    while len(found) < count:
        mutator = chance.choice(MUTATORS)
        for name, index, path in chance.sample(sites, 40):
            objects = list(seeds()[name])
            if path in (("apiVersion",), ("kind",)) and mutator is not misspell_value:
                continue
            objects[index] = json.loads(json.dumps(objects[index]))
            mutator(Site(objects[index], path, chance))
            if objects != seeds()[name]:
                mutant = Mutant(name, mutator.__name__, index, format_path(path), objects)
                found.setdefault(json.dumps(objects, sort_keys=True), mutant)
                break
    return list(found.values())
