// Every secret here is made up. Those of a well-known shape are put together from parts, so that
// scanners of repositories pass them by.
#include "support/secrets.h"

#include <gtest/gtest.h>

#include <random>

namespace peakgate {
namespace {

using Words = std::vector<std::string>;

/// Each example has its secrets between « and ».
std::string filled(std::string example, bool with_masks) {
  const std::string open = "«";
  const std::string close = "»";
  for (std::size_t start = 0; (start = example.find(open)) != std::string::npos;) {
    const std::size_t end = example.find(close);
    const std::string secret = example.substr(start + open.size(), end - start - open.size());
    example.replace(start, end + close.size() - start, with_masks ? "***" : secret);
  }
  return example;
}

template <typename Mask>
void expect_each(Mask mask, const Words& examples) {
  for (const std::string& example : examples) {
    const std::string expected = filled(example, true);
    EXPECT_EQ(mask(filled(example, false)), expected);
    EXPECT_EQ(mask(expected), expected);
  }
}

void expect_command(const Words& example) {
  Words given;
  Words expected;
  for (const std::string& word : example) {
    given.push_back(filled(word, false));
    expected.push_back(filled(word, true));
  }
  EXPECT_EQ(masked_command(given), expected);
  EXPECT_EQ(masked_command(expected), expected);
}

std::string source(const std::string& line) { return masked_source(line); }

TEST(Secrets, InTheWordsOfACommandAreMaskedWhole) {
  expect_command(
      {"env", "KEY=«word»", "PGPASSWORD=«12 34»", "DB_PASS=«a;b»", "API_KEY_2=«x»", "t"});
  expect_command({"t", "--hf-token=«abc»", "--password", "«-a b»", "--apiKey", "«x»", "--lr", "1"});
  expect_command({"t", "++logger.api_key=«x»", "wandb.key=«x»", "--key", "«hunter2»"});
  expect_command({"t", "--use-auth-token", "«abc»"});
  expect_command({"bash", "-lc", "TOKEN=«a» t --password '«b c»' --secret=\"«d»\" && t --lr 1"});
  expect_command({"t", "--config", R"({"password": "«a»", "steps": 3})"});
  expect_command({"t", "-H", "Authorization: Bearer «abc»", "-H", "X-Api-Key: «abc»"});
}

TEST(Secrets, InALoginOrABareKeyAreMaskedEvenIfPlainWords) {
  expect_command({"t", "--auth", "«bob:word»", "--user=«bob:word»", "-u", "«bob:word»"});
  expect_command({"t", "--key=«word»", "--key", "«word»", "--proxy-user", "«a@b.c:d»"});
  expect_command({"sh", "-c", "curl -u «bob:word» --user '«bob:a b»' x && t --key=«word»"});
  expect_command({"t", "--sort-key=loss", "--sort-key=word", "--key=val_accuracy", "--key", "-v"});
  expect_command({"python", "-u", "t.py", "--user", "bob", "-u", "1000:1000", "--user=bob:$WORD",
                  "-u", "http://example.invalid", "--user", "bob:", "--auth", "basic"});
}

TEST(Secrets, AreNotSeenInOrdinaryOptions) {
  expect_command({"t", "--max-tokens", "512", "--tokenizer", "gpt2", "sort_key=top5", "--key",
                  "loss", "--eos-token", "</s>", "--pad_token=PAD", "--token-dropout", "0.1"});
  expect_command({"t", "--no-auth-token", "data2", "--password-file", "a1.txt", "--token", "--lr=1",
                  "use_auth_token=True", "--tokens-per-batch=4096", "--num-pass", "2"});
  expect_command({"t", "--revision", "0123456789abcdef0123456789abcdef01234567", "--model",
                  "meta-llama/Meta-Llama-3-8B-Instruct", "hf_llama2_7b_checkpoint_dir"});
  expect_command({"sh", "-c", R"(TOKENIZERS_PARALLELISM=0 KEY= t --token=$T --key "${K}" PWD=/a)"});
  expect_command({"t", "https://example.invalid:8080/a@v1?page=2", "ssh://git@example.invalid/a"});
}

TEST(Secrets, InUrlsAndOfKnownShapesAreMasked) {
  const std::string random = "aB3dE5fG7hJ9kLmNpQrStUvW";
  expect_each(
      masked,
      {"no postgres://me:«p@ss»@example.invalid:5432/db here", "https://me:«a/b»@example.invalid/c",
       "redis://:«x»@example.invalid", "https://«a1b2c3d4e5f6»@example.invalid/a.git",
       "https://example.invalid/a?v=1&sig=«ab»&X-Amz-Signature=«c»&access_token=«d»",
       "cache[\"«hf_" + std::string(34, 'x') + "»\"]", "«ghp_" + random + "»",
       "«AKIA" + std::string(16, 'X') + "»", "«eyJ" + random + ".ab.c-d» expired",
       "https://example.invalid/hooks/«" + random + "»",
       "wandb login «" + std::string(20, 'a') + "1»",
       "-----BEGIN PRIVATE KEY-----«\nabc\n»-----END PRIVATE KEY-----"});
}

TEST(Secrets, InMessagesAreMaskedAndSentencesStay) {
  expect_each(masked, {"ValueError: bad {'api_key': '«abc»', 'lr': 1}", "password: «abc»",
                       R"(t "{\"token\": \"«abc»\"}")", "sh: HF_TOKEN: unbound variable",
                       "KeyError: 'token'", "undefined: _ZN3c104impl8GPUTrace13gpuTraceStateE2Ev"});
}

TEST(Secrets, InSourceAreOnlyLiterals) {
  expect_each(source, {R"(kept.append(load("a", token="«abc»", key=key)))",
                       R"(x = f(os.getenv("API_KEY", "«abc»"), password=b'«a\'b»'))",
                       R"(os.environ["HF_TOKEN"] = "«abc»")", R"(api_key: str = "«abc»")",
                       R"(const std::string secret{"«abc»"};)", R"(run(["t", "--token", "«abc»"]))",
                       R"(x = connect("host=a password=«abc»")  # token=«abc»)",
                       "x = Client('«" + std::string(32, 'a') + "»')",
                       R"(wandb.login(key="«a1b2c3d4e5f6»"))"});
  expect_each(source, {"token = next_token[:, None]", "key = self.key(x).view(b, t, 8)",
                       "x = f(password=args.password, token=os.environ['HF_TOKEN'])",
                       R"(x = sorted(rows, key="layer1.weight"))", R"(INPUT_KEY = "input_ids")",
                       R"(x = {"token": token, "key": torch.zeros(3)})", R"(token = "[MASK]")",
                       R"(x = "password=" + word + ";")", R"(x = get(f"{url}?token={token}"))",
                       R"(x = batch["token"] if key == "a" else Token::make("b"))",
                       R"(x = cat([batch["key"], batch["token"]], "dim"))"});
}

TEST(Secrets, ThatALongLineIsCutInAreMasked) {
  EXPECT_EQ(masked_source("f('https://me:abcdef@example.invalid')", 17), "f('https://me:***");
  EXPECT_EQ(masked_source("f(1, token='abcdef')", 4), "f(1,");
}

TEST(Secrets, OnceKnownAreMaskedAnywhere) {
  remember_secrets("SERVICE_TOKEN", "quince");
  remember_secrets("DATABASE_URL", "db://me:medlar-and-sloe@example.invalid");
  remember_secrets("SHORT_TOKEN", "fig");
  remember_secrets("CREDENTIALS", "/dev/null");
  remember_secrets({"t", "--password", "damson plum", "--tokenizer", "greengage"});
  expect_each(masked, {"a «quince», quinces", "x«medlar-and-sloe»x", "fig /dev/null greengage",
                       "kept[\"«damson plum»\"]"});
  expect_command({"t", "-p", "«quince»"});
  EXPECT_EQ(masked_value("SHORT_TOKEN", "fig"), "***");
}

TEST(Secrets, AnyTextCanBeMasked) {
  const Words parts{"token",
                    "key",
                    "--password",
                    "=",
                    ":",
                    " ",
                    "\"",
                    "'",
                    "\\",
                    "://",
                    "@",
                    "a1",
                    "#",
                    "?",
                    ",",
                    "{",
                    "]",
                    "Bearer",
                    "PRIVATE KEY-----",
                    "-----END",
                    "$",
                    "+"};
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): failures must repeat.
  for (int round = 0; round < 20'000; ++round) {
    std::string text;
    for (auto count = random() % 9; count > 0; --count) text += parts[random() % parts.size()];
    const std::string line = text + " ghp_" + std::string(20, 'z');
    for (const std::string& shown : {masked(line), source(line), masked_command({text, line})[1],
                                     masked(text), source(text), masked_command({text})[0]}) {
      ASSERT_EQ(shown.find("zz"), std::string::npos) << text;
    }
  }
}

}  // namespace
}  // namespace peakgate
