"""The reference engine: Blender's Cycles, through bpy."""
