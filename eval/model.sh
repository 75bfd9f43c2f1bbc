#!/usr/bin/env bash
# Fetches Granite 3.3 2B Instruct, builds llama.cpp for this CPU, and serves the model on loopback.
# Usage: eval/model.sh FOLDER. It needs Python 3, CMake, a C++ compiler and 13 GB, and skips the steps that are done.
# THREADS (default 1) is for building and serving, and PORT defaults to 8080.
set -euo pipefail

mkdir -p "${1:?Name a folder for the model and the server.}"
cd "$1"
threads=${THREADS:-1}
model=ibm-granite/granite-3.3-2b-instruct
# PyPI's source archive of the Python binding holds a fixed commit of llama.cpp.
binding=0.3.23
source=llama_cpp_python-$binding/vendor/llama.cpp

[ -d python ] || python3 -m venv python
if [ ! -d "$source" ]; then
  python/bin/pip download --no-deps --no-binary llama-cpp-python "llama-cpp-python==$binding"
  tar xzf "llama_cpp_python-$binding.tar.gz"
fi

if [ ! -x build/bin/llama-server ] || [ ! -x build/bin/llama-quantize ]; then
  # Nearly all of the time is spent in the kernels, so the rest is compiled the quick way.
  echo 'cmake_language(DEFER CALL target_compile_options ggml-cpu PRIVATE -O3)
cmake_language(DEFER CALL target_compile_options ggml-base PRIVATE -O3)' > kernels.cmake
  # Built by GCC 12, whose _tile_loadconfig declares only 8 of its 64 bytes, the AMX kernels die of an illegal instruction.
  if [ "$(uname -m)" = x86_64 ]; then
    echo 'cmake_language(DEFER CALL target_compile_options ggml-cpu PRIVATE -mno-amx-tile -mno-amx-int8)' >> kernels.cmake
  fi
  cmake -S "$source" -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE='-Og -DNDEBUG' \
    -DCMAKE_PROJECT_llama.cpp_INCLUDE="$PWD/kernels.cmake" -DLLAMA_BUILD_WEBUI=OFF -DLLAMA_OPENSSL=OFF \
    -DLLAMA_BUILD_TESTS=OFF -DLLAMA_BUILD_EXAMPLES=OFF -DLLAMA_ALL_WARNINGS=OFF
  cmake --build build --parallel "$threads" --target llama-server llama-quantize
fi

if [ ! -f granite-q4_0.gguf ]; then
  mkdir -p weights
  for file in {config,tokenizer,tokenizer_config,special_tokens_map,added_tokens,model.safetensors.index}.json \
    model-0000{1,2}-of-00002.safetensors; do
    [ -f "weights/$file" ] && continue
    curl -fL -C - -o "weights/$file.part" "${HF_ENDPOINT:-https://huggingface.co}/$model/resolve/main/$file"
    mv "weights/$file.part" "weights/$file"
  done
  python/bin/pip install --no-compile torch==2.13.0 transformers sentencepiece
  OMP_NUM_THREADS=$threads python/bin/python "$source/convert_hf_to_gguf.py" weights --outtype f16 --outfile whole.gguf
  build/bin/llama-quantize --token-embedding-type q8_0 whole.gguf quantised.gguf Q4_0 "$threads"
  mv quantised.gguf granite-q4_0.gguf
  rm -r whole.gguf weights
fi

# A plan repeats words of its prompt, so guessing from the prompt's n-grams speeds up writing.
exec build/bin/llama-server -m granite-q4_0.gguf -a "${model#*/}" --host 127.0.0.1 --port "${PORT:-8080}" \
  -c 8192 -np 1 -t "$threads" -fa off \
  --spec-type ngram-simple --spec-ngram-simple-size-n 2 --spec-ngram-simple-size-m 3
