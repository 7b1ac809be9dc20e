name: langchain_summarize
