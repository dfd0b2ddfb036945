/* A case file holds its input, its commands and their expected output: see docs/fixtures.md. */
#ifndef TESTS_CASE_FILE_H
#define TESTS_CASE_FILE_H

/* Fails or skips the calling Criterion test as the case deserves. */
void case_file_run(const char *path);

#endif
