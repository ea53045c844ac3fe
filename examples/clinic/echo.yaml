defaults: {preset: thrifty, max_tokens: 8000}   # small enough for a local model

agents:
  default:
    # The clinic's scripted stand-in. For a real model, take one of the next lines.
    model: {provider: openai, base_url: "${CLINIC_URL:-http://127.0.0.1:8090}/v1", model: stand-in}
    # model: {provider: gemini, model: gemini-3.5-flash-lite}   # key from GEMINI_API_KEY
    # model: {provider: anthropic, model: claude-haiku-4-5}     # key from ANTHROPIC_API_KEY
    # model: {provider: openai, base_url: "http://127.0.0.1:11434/v1", model: llama3.2}
    persona:
      role: Receptionist of a small clinic
      goal: Get each patient to the right doctor
    task:
      description: |
        Look up the guidelines for the patient's complaint. Ask what they say to ask with
        elicit_selection: pills for one choice, multi for symptoms. To book, list the doctors,
        let the patient choose with elicit_doctor and then choose a slot, send a code, ask for it
        with elicit_otp, and book. After three wrong codes, stop and say so.
      expected_output: Two or three plain sentences, with the booking code if there is one.
    max_steps: 20
    tools: [elicit_selection, elicit_otp, elicit_doctor, recall, search]
    secret_tools: [book]
    mcp:
      clinic:
        transport: streamable_http
        url: "${CLINIC_URL:-http://127.0.0.1:8090}/mcp"
        headers: {Authorization: "Bearer ${tool_context.token}"}
