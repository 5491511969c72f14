"""What a service's `llm` renders, held to Ray's own models."""

import pytest

from rayfleet.checks.model.llm.ray_serve import CONFIG_KEYS
from tests.support.serving import FULL, QWEN, llm, serve_config


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_rays_own_models_take_the_configuration():
    """`ray.serve.llm` itself imports vLLM. Its models, and Serve's schema, do not."""
    from ray.llm._internal.common.placement import PlacementGroupConfig
    from ray.llm._internal.serve.core.configs.llm_config import LLMConfig
    from ray.serve._private.deploy_utils import get_app_code_version
    from ray.serve.config import AutoscalingConfig
    from ray.serve.schema import ServeDeploySchema

    (application,) = ServeDeploySchema.model_validate(serve_config(FULL)).applications
    qwen, small = map(LLMConfig.model_validate, application.args["llm_configs"])
    scaling = AutoscalingConfig(**application.deployments[0].autoscaling_config)
    layout = PlacementGroupConfig(**small.placement_group_config)

    assert set(CONFIG_KEYS) == set(LLMConfig.model_fields)
    assert (qwen.model_id, qwen.max_request_context_length) == ("org/qwen2.5", 8192)
    assert (scaling.max_replicas, scaling.target_ongoing_requests) == (2, 64)
    assert (layout.bundles[0].GPU, small.engine_kwargs["gpu_memory_utilization"]) == (0.25, 0.225)

    def code_version(**model):
        config = ServeDeploySchema.model_validate(serve_config(llm(a=QWEN | model)))
        return get_app_code_version(config.applications[0])

    # Serve restarts every replica when this changes.
    assert code_version(max=2) == code_version(max=3) != code_version(max=2, maxModelLen=4096)
