defmodule GreetTest do
  use ExUnit.Case

  @tag intent: "greet/A1"
  test "welcomes the crew" do
    assert Hello.greet() == "Welcome aboard!"
  end

  @tag intent: "greet/A1"
  test "ends with a cheer" do
    assert String.ends_with?(Hello.greet(), "!")
  end
end
