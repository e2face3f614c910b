"""The causes of a pair's failure, in a report's words."""

# In a result's names for them, "moved" means that a reading changed.
CAUSE_TITLES = {
    "not found": "an object was not found",
    "target wrong": "the edit was misread",
    "another factor moved": "another attribute was read as changed",
    "a bystander moved": "another object was read as changed",
    "scene misread": "the rest of the scene was misread",
}
