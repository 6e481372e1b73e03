"""The operator's options. Each is a flag, and a variable that starts with `OCRFLEET_`."""

from typing import Literal, Self

import pydantic
import pydantic_settings

from ocrfleet_crds import addresses


class PodSettings(pydantic.BaseModel, frozen=True, use_attribute_docstrings=True):
    """What the installation adds to every engine pod. Changing one of these rolls the pods that it affects."""

    registry: str | None = None
    """Put in front of the catalog's vLLM images, for a mirror or a closed network."""
    image_pull_policy: Literal["Always", "IfNotPresent", "Never"] = "IfNotPresent"
    """For engine pods."""
    image_pull_secrets: str = ""
    """Names of Secrets, separated by commas."""
    ca_config_map: str | None = None
    """A ConfigMap with the certificates that vLLM trusts when it downloads weights, in place of the image's."""
    ca_key: str = "ca.crt"
    """The bundle's key in that ConfigMap."""
    assign_uid: bool = True
    """Turn off where the platform assigns user ids, as OpenShift does."""
    engine_traces_endpoint: str | None = None
    """The OTLP/gRPC endpoint to which vLLM sends its spans."""


class Settings(PodSettings, pydantic_settings.BaseSettings):
    """Runs the OCRModels of one namespace, and scales them to the demand that gateways report."""

    model_config = pydantic_settings.SettingsConfigDict(
        frozen=True,
        env_prefix="OCRFLEET_",
        env_ignore_empty=True,
        cli_prog_name="ocrfleet-operator",
        cli_kebab_case=True,
        cli_hide_none_type=True,
    )

    namespace: str
    """The namespace to look after."""
    host: addresses.Host = "127.0.0.1"
    """The address for demand reports, probes and metrics, or `*`. Engines listen in the same IP family."""
    port: int = 8080
    """Its port."""
    operator_token: pydantic.SecretStr | None = None
    """What gateways and job workers present with their reports. Required unless the host is loopback."""
    image: str | None = None
    """The ocrfleet image, which runs `model: embedded`. A new one restarts no pod."""
    gpu_budget: pydantic.NonNegativeInt | None = None
    """The most GPUs that all the models may use together."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """Logs are JSON, on stderr."""

    @property
    def pod_settings(self) -> PodSettings:
        return PodSettings.model_validate(self.model_dump())

    @pydantic.field_validator("operator_token")
    @classmethod
    def _trim_token(cls, token: pydantic.SecretStr | None) -> pydantic.SecretStr | None:
        """A Secret made from a file ends in a line break, which no header can carry."""
        return token and pydantic.SecretStr(token.get_secret_value().strip())

    @pydantic.model_validator(mode="after")
    def _require_token_off_loopback(self) -> Self:
        if not self.operator_token and self.host not in ("127.0.0.1", "::1", "localhost"):
            raise ValueError(f"anyone who can reach {self.host} could start GPUs, so set OCRFLEET_OPERATOR_TOKEN")
        return self
