"""Runs a stored program on lists and geometry. It shares nothing with the package's interpreter."""

import math


class IllPosed(Exception):
    pass


def answer(program, objects, camera, whole_scene_at=None):
    """`objects` have named attributes and a `position`."""
    distance = math.hypot(camera[0], camera[1])
    x, y = camera[0] / distance, camera[1] / distance
    directions = {"front": (x, y), "behind": (-x, -y), "right": (-y, x), "left": (y, -x)}

    def offset(thing, anchor, side):
        return sum(
            (thing["position"][i] - anchor["position"][i]) * directions[side][i] for i in (0, 1)
        )

    def value(index):
        node = program[index]
        if index == whole_scene_at:
            return objects
        match node["function"].split("_"), [value(i) for i in node["inputs"]], node["value_inputs"]:
            case ["scene"], [], []:
                return objects
            case ["filter", factor], [things], [wanted]:
                return [thing for thing in things if thing[factor] == wanted]
            case ["unique"], [[thing]], []:
                return thing
            case ["relate"], [anchor], [side]:
                return [thing for thing in objects if offset(thing, anchor, side) > 0.2]
            case ["same", factor], [anchor], []:
                return [t for t in objects if t != anchor and t[factor] == anchor[factor]]
            case ["union"], [first, second], []:
                return [thing for thing in objects if thing in first or thing in second]
            case ["intersect"], [first, second], []:
                return [thing for thing in first if thing in second]
            case ["count"], [things], []:
                return len(things)
            case ["exist"], [things], []:
                return "yes" if things else "no"
            case ["query", factor], [thing], []:
                return thing[factor]
            case ["equal", _], [first, second], []:
                return "yes" if first == second else "no"
            case ["less", "than"], [first, second], []:
                return "yes" if first < second else "no"
            case ["greater", "than"], [first, second], []:
                return "yes" if first > second else "no"
        raise IllPosed(node)

    return str(value(len(program) - 1))
