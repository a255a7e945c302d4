const message = `Please draft a reply to this ticket.

From: Ingrid Halvorsen <ingrid.halvorsen@example.org>

I was charged twice on my card 4556 7375 8689 9855. Please
refund it to DE89 3704 0044 0532 0130 00, and send the
receipt to 27 Alder Grove Road, Portland, OR 97205.
You can call me on +1 415 555 0142.

Thanks, Ingrid`;

const request = {
  model: "demo",
  messages: [
    { role: "user", content: "Look up Tomas Lindqvist, who signed in from 203.0.113.42." },
    {
      role: "assistant",
      tool_calls: [
        { id: "call_1", type: "function", function: { name: "find", arguments: '{"name": "Tomas Lindqvist"}' } },
      ],
    },
    { role: "tool", tool_call_id: "call_1", content: '{"email": "tomas@example.org", "ssn": 536907821}' },
  ],
};

export const EXAMPLES = { message, request: JSON.stringify(request, null, 2), none: "" };
