# Your own commands, in Home Assistant's custom_sentences format. Name this file in intents.paths, then try:
#   harken match "water the tomatoes for ten minutes"
language: en
intents:
  WaterPlants:
    data:
      - sentences:
          - "<water> [the] {plants} [for {1..60:minutes} minute[s]]"
  FeedPet:
    data:
      - sentences:
          - "feed the {pet}"
        slots:
          portion: normal
        # Adds the room where it was said as the slot "area".
        requires_context:
          area:
            slot: true
  TakeNote:
    data:
      - sentences:
          - "(make|take) a note [that] {note}"
expansion_rules:
  water: "(water|sprinkle)"
lists:
  plants:
    values:
      - tomatoes
      - roses
      - in: "(lawn|grass)"
        out: lawn
  pet:
    values: [cat, dog]
  note:
    wildcard: true
