describe "total" do
  it "adds up" do
    expect(total(1, 3)).to eq(4)
  end
end
