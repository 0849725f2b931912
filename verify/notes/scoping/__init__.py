"""What a document has said by the time that a step is reached: its definitions, facts and habits."""
