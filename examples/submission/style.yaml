guidance: [ecb]  # adds the index from the ECB guide's paragraphs to the report's sections
