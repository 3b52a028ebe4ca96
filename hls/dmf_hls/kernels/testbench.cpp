// The C simulation of every kernel: plays stimulus.txt, and compares with the golden model's expected.txt.
// Each line of those is one stream word in hexadecimal.
#include <fstream>
#include <iostream>
#include <string>

#include "arithmetic.h"
#include "kernel.h"

template <class Word> static bool read_word(std::istream &file, Word &word) {
    std::string digits;
    if (!(file >> digits)) return false;
    word = 0;
    for (size_t at = 0; at < digits.size(); at += 2) {
        word = (word << 8) | Word(std::stoul(digits.substr(at, 2), nullptr, 16));
    }
    return true;
}

int main() {
    std::ifstream stimulus("stimulus.txt"), expected("expected.txt");
    hls::stream<InWord> inputs;
    hls::stream<OutWord> outputs;
    long matched = 0;
    OutWord wanted = 0;
    for (InWord word = 0; read_word(stimulus, word);) {
        inputs.write(word);
        if (inputs.size() == WORDS_PER_CALL) DMF_KERNEL(inputs, outputs);
        for (; !outputs.empty(); matched++) {
            const OutWord got = outputs.read();
            if (read_word(expected, wanted) && got == wanted) continue;
            std::cerr << "output " << matched << " is " << got.to_string(16) << ", and the golden model's is "
                      << wanted.to_string(16) << '\n';
            return 1;
        }
    }
    if (matched == 0 || read_word(expected, wanted)) {
        std::cerr << "the outputs stopped after " << matched << " words\n";
        return 1;
    }
#ifdef DMF_TALLY
    dmf::tally().write_json(std::cout);
#endif
    return 0;
}
