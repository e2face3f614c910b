"""EditCLEVR and CLEVRTex compositional VQA for the Hugging Face ecosystem.

`__init__.pyi` lists the public interface. Each name loads on first use, so importing is instant.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
