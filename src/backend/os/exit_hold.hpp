#pragma once

namespace hipfuse {

/// While one lives, `exit` on another thread waits; once that has begun, a new one waits for the end. Exit
/// would otherwise destroy a compiler's statics under it, or strand its temporary files.
class ExitHold {
public:
    ExitHold();
    ~ExitHold();
    ExitHold(const ExitHold&) = delete;
    ExitHold& operator=(const ExitHold&) = delete;
};

}  // namespace hipfuse
