"""The CPU engine: RapidOCR behind the protocol that vLLM speaks. It is not LightOnOCR."""
