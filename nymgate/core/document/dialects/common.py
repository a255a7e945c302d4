"""The fields that mean the same in every API, and JSON Schema's."""

from nymgate.core.document.table import Table, roles, words

TABLE = Table(
    body=roles(
        opaque="model",
        protocol="""id object type role status created usage stream tool_choice service_tier temperature top_p top_k
            max_tokens user_profile_id""",
        content="content",
        data="metadata",
        tool="tools",
    ),
    block=roles(
        opaque="model signature encrypted_content",
        protocol="type role status id file_id container_id cache_control stop_reason format",
        content="content text thinking delta data title summary message",
        output="output result error stdout stderr",
        input="input",
        data="metadata",
        tool="tools",
    ),
    tool=roles(
        opaque="model headers",
        protocol="type name strict allowed_tools allowed_callers allowed_domains country timezone",
        content="description",
        tool="format tools user_location",
        schema="parameters schema",
    ),
    body_keys=words("model"),
    preamble=words("tools"),
    answer_types=("", "message", "text"),
)

SCHEMA = roles(
    opaque="""type required format $ref $schema $id $anchor dependentRequired propertyOrdering discriminator
        minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems maxItems""",
    data="enum const default examples example",
    named_schemas="properties patternProperties $defs definitions dependentSchemas",
)

GENERATED = roles(opaque="url b64_json embedding", protocol="object")
