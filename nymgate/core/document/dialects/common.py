"""The fields that mean the same in every API, and JSON Schema's."""

from nymgate.core.document.places import TEXT_PART, Place
from nymgate.core.document.table import Table, roles, words

TABLE = Table(
    body=roles(
        verbatim="model",
        id="id tool_choice user_profile_id",
        setting="""object type role status created usage stream service_tier temperature top_p top_k max_tokens""",
        content="content",
        metadata="metadata",
        client_id="user safety_identifier prompt_cache_key",
        tool="tools",
    ),
    block=roles(
        opaque="encrypted_content",
        verbatim="model signature",
        id="id file_id container_id",
        setting="type role status cache_control stop_reason format",
        content="content text thinking delta data title summary message",
        output="output result error stdout stderr",
        input="input",
        data="metadata",
        tool="tools",
    ),
    tool=roles(
        opaque="model headers",
        id="name allowed_tools allowed_callers allowed_domains",
        setting="type strict country timezone",
        content="description",
        tool="format tools user_location",
        schema="parameters schema",
    ),
    schema=roles(
        opaque="""type required format $ref $schema $id $anchor dependentRequired propertyOrdering discriminator
        minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems maxItems""",
        data="enum const default examples example",
        named_schemas="properties patternProperties $defs definitions dependentSchemas",
    ),
    body_keys_beside_model=words("content"),
    system_roles=words("system developer"),
    model_roles=words("assistant"),
    longest={"prompt_cache_key": 64, "safety_identifier": 64, "metadata": 512},
    preamble=words("tools"),
    answer_types=("", "message", "text"),
    # MCP's and the frameworks' parts, which clients pass on as they are.
    attachments=(
        *(
            Place(
                key, TEXT_PART, media_type=media_type, name="filename", types=words("image file audio video")
            )
            for key, media_type in (("data", "mimeType"), ("base64", "mime_type"), ("url", ""), ("image", ""))
        ),
        Place("data", TEXT_PART, media_type="media_type", types=("base64",)),
        Place("resource.blob", TEXT_PART, media_type="resource.mimeType", types=("resource",)),
        Place("image.source.bytes", TEXT_PART),
    ),
)

GENERATED = roles(opaque="url b64_json embedding", setting="object")
