const message = `Please draft a reply to this ticket from Ingrid Halvorsen.

I was charged twice on my card 4556 7375 8689 9855. Please refund it to NL91ABNA0417164300, and post the receipt to 27 Alder Grove Road, Portland, OR 97205.

Call me on +1 415 555 0142, or write to ingrid@example.org.

Thanks, Ingrid`;

const request = String.raw`{"model": "demo", "messages": [
  {"role": "user",
   "content": "Was it Tomas Lindqvist at 203.0.113.42?"},
  {"role": "assistant", "tool_calls": [
    {"id": "call_1", "type": "function", "function": {
      "name": "find_customer",
      "arguments": "{\"name\": \"Tomas Lindqvist\"}"}}]},
  {"role": "tool", "tool_call_id": "call_1", "content":
   "{\"email\": \"tomas@example.org\", \"ssn\": 536907821}"}
]}`;

export const EXAMPLES = { message, request, none: "" };
